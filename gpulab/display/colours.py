"""The colours of plots and of HTML, which colour-blind readers can tell apart."""


class Colour:
    """Okabe and Ito's palette. Live timings are blue, recorded ones orange and faults red."""

    BLUE = "#0072b2"
    ORANGE = "#e69f00"
    GREEN = "#009e73"
    PURPLE = "#cc79a7"
    SKY = "#56b4e9"
    RED = "#d55e00"
    YELLOW = "#f0e442"
    GREY = "#777777"
    PALE = "#eeeeee"
    INK = "#222222"
