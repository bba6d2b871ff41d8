# ruff: noqa: F821
"""Teams coalesce the loads, and a prompt is only ever text."""

answers = rope_in_place, rotate_and_remember, grouped_attention, swiglu_product
assert not any(kernel.is_solution for kernel in (*answers, keep_likeliest, draw_token))

alone, few, good = (teams.set(team_size=size, format="int8") for size in (1, 8, 32))
floats = teams.set(format="float32")
for view in (alone, few, good, floats):
    assert (view.status, view.problems, view.findings) == ("ok", [], []), view
assert alone.counts.global_sectors > 4 * few.counts.global_sectors
assert alone.estimate.seconds > 3 * good.estimate.seconds
assert alone.images["picture"].png != good.images["picture"].png
assert floats.estimate.bound == "memory" and "recorded" in floats.images
assert 1 < floats.estimate.seconds / good.estimate.seconds < 4

assert box.reply.startswith("The sky is blue because") and box.status == "Done."
MOST, markup = 2, "<b>$x$</b> 猫"
assert box.set(markup) and box.status == "Done."
page = box._repr_mimebundle_()["text/html"]
assert "<b>$x$" not in page and "&lt;b&gt;$x$&lt;/b&gt; 猫" in page
assert box.set(" a" * 1025) == "" and "room for 1 to 1024 tokens" in box.status
