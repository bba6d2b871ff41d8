from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpulab as gl
from gpulab.display.style import png
from gpulab.lessons.autograd import MOST_NODES, lay_out, plot_graph


def leaf(*shape):
    return gl.ones(shape, device="cpu", requires_grad=True)


def words(figure):
    return Counter(text.get_text() for text in figure.axes[0].texts if text.get_text())


def test_it_names_ops_inputs_shapes_and_what_is_saved():
    x, w = leaf(2, 3), leaf(3, 5)
    loss = (x @ w + leaf(5)).sum()
    figure = plot_graph(loss, x=x, **{"$w{": w})
    names = ["x", r"\$w{", "input", "matmul", "add", "sum"]
    shapes = ["(2, 3)", "(3, 5)", "(5,)", "(2, 5)", "(2, 5)", "one number"]
    assert words(figure) == Counter([*names, *shapes, "saves 2"])
    assert png(figure).startswith(b"\x89PNG")
    loss.backward()
    assert "saves 2" not in words(plot_graph(loss))


def test_an_input_alone_and_an_op_with_two_outputs():
    assert words(plot_graph(leaf(3))) == {"input": 1, "(3,)": 1}
    y, total = gl.add_rms_norm(leaf(2, 4), leaf(2, 4), leaf(4))
    assert words(plot_graph(y * total))["add_rms_norm"] == 1


@given(st.lists(st.tuples(st.integers(0, 99), st.integers(0, 99)), min_size=1, max_size=15))
def test_every_use_has_an_arrow_and_nothing_overlaps(pairs):
    tensors = [leaf(1), leaf(1)]
    for a, b in pairs:
        tensors.append(tensors[a % len(tensors)] + tensors[b % len(tensors)])
    places = lay_out(tensors[-1]._edge.node)
    assert len({(place.column, place.row) for place in places}) == len(places)
    assert all(fed.column == place.column + 1 for place in places for fed in place.feeds)

    def end(place):
        return place.node or end(place.feeds[0])

    boxes = [place for place in places if place.node]
    arrows = Counter((place.node, end(fed)) for place in boxes for fed in place.feeds)
    assert arrows == Counter((edge.node, p.node) for p in boxes for edge in p.node.inputs)


def test_refusals_say_why():
    with pytest.raises(gl.Error, match="requires_grad=True"):
        plot_graph(leaf(2).detach())
    with pytest.raises(TypeError, match="takes tensors, not int"):
        plot_graph(leaf(2), x=3)
    x = leaf(1)
    for _ in range(MOST_NODES):
        x = x + x
    with pytest.raises(gl.LimitError, match=f"up to {MOST_NODES}"):
        plot_graph(x)
