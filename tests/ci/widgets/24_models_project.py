# ruff: noqa: F821
"""The board scores the passing answer against the very launches that the lesson showed."""

assert 1 <= board.latest.score.percent < 10 and board.best is board.latest
assert np.isclose(board.latest.score.estimated.library, library.seconds)
assert board.latest.score.estimate.advice[0].message in board.static().data

again = gl.course.scoreboard("long_cache_attention", note="as before")
assert again.attempts == [board.latest] and "1. as before" in again.static().data
