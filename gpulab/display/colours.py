"""The colours of plots and of HTML, which colour-blind readers can tell apart."""


class Colour:
    """Okabe and Ito's palette, with a darker red. Live timings are blue, recorded ones orange and
    faults red. Text on white has a contrast of 4.5 in BLUE, RED, GREY and INK.
    """

    BLUE = "#0072b2"
    ORANGE = "#e69f00"
    GREEN = "#009e73"
    PURPLE = "#cc79a7"
    SKY = "#56b4e9"
    RED = "#b84a00"
    YELLOW = "#f0e442"
    GREY = "#6b6b6b"
    PALE = "#eeeeee"
    INK = "#222222"
