"""The one palette: Okabe and Ito's eight colours, then Paul Tol's, all safe for colour-blind readers."""

_OKABE_ITO = ("#56B4E9", "#009E73", "#CC79A7", "#0072B2", "#E69F00", "#D55E00", "#F0E442", "#999999")
COLOURS = (*_OKABE_ITO, "#661100", "#88CCEE", "#117733", "#999933", "#882255", "#44AA99", "#DDCC77", "#AA4499")
LINES = tuple(COLOURS[index] for index in (3, 5, 1, 2, 4, 0, 7, 8, 12, 11, 10, 13, 14, 15))
"""The same colours, in an order that suits thin lines on white."""
TEAMS = ("#332288", "#A50F15")
"""Darker than any phase, so that they are not taken for one and can carry white numbers."""
INK, FAINT, HIGHLIGHT = "#1c2430", "#c5ccd3", "#F5C400"


def colours(count: int) -> list[str]:
    return [COLOURS[index % len(COLOURS)] for index in range(count)]


def text_on(colour: str) -> str:
    """White or ink, whichever has more contrast."""
    red, green, blue = ((value / 255) ** 2.2 for value in bytes.fromhex(colour[1:]))
    return "white" if 0.2126 * red + 0.7152 * green + 0.0722 * blue < 0.27 else INK
