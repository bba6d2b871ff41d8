"""Colours, units, HTML and plots, for every package that shows something.

`html` is the base of `tables` and `listing`. `style` is the base of `diagram`, and only those two
load matplotlib.
"""
