"""What the lessons need beyond the library, in a module named after each lesson.

A `plot_` function returns a figure, and a `draw_` function draws on what `explore` gives it. A
function of `quick` is a sweep, which `record` saves for readers who have no GPU.
"""
