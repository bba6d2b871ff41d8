# ruff: noqa: F821
"""The board scores the passing answer, and a wrong one after it leaves that as the best."""

assert 10 < board.latest.score.percent < 50 and board.best is board.latest
assert np.isclose(board.latest.score.estimated.library, library, rtol=0.2)

wrong = board.latest.source.replace("<< 16u", "<< 17u")
get_ipython().run_cell_magic("exercise", "sort_positions", wrong)
board = gl.course.scoreboard("sort_positions", note="a wider shift")
assert (board.latest.number, board.latest.score.percent, board.best.number) == (2, None, 1)
assert "gets no score" in board.static().data and "2. a wider shift" in board.static().data
