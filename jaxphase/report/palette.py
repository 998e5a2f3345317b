"""The one palette: Okabe and Ito's eight colours, then Paul Tol's, all safe for colour-blind readers."""

from jaxphase.taxonomy import Taxonomy

_OKABE_ITO = ("#56B4E9", "#009E73", "#CC79A7", "#0072B2", "#E69F00", "#D55E00", "#F0E442", "#999999")
COLOURS = (*_OKABE_ITO, "#661100", "#88CCEE", "#117733", "#999933", "#882255", "#44AA99", "#DDCC77", "#AA4499")
LINES = tuple(COLOURS[index] for index in (3, 5, 1, 2, 4, 0, 7, 8, 12, 11, 10, 13, 14, 15))
"""The same colours, in an order that suits thin lines on white."""
TEAMS = ("#332288", "#CC6677")
INK, FAINT, HIGHLIGHT = "#1c2430", "#c5ccd3", "#F5C400"


def colours(count: int) -> list[str]:
    return [COLOURS[index % len(COLOURS)] for index in range(count)]


def intention_colours(taxonomy: Taxonomy) -> list[str]:
    """Each intention takes the colour of its first phase."""
    own, parent = colours(len(taxonomy.phases)), taxonomy.parent.tolist()
    return [own[parent.index(intention)] for intention in range(len(taxonomy.intentions))]
