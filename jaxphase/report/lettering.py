"""Names in any script, in figures."""

import functools

from anyascii import anyascii
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter

_FAMILIES = ["DejaVu Sans", "Noto Sans CJK JP", "Noto Sans CJK SC", "Hiragino Sans", "PingFang SC", "Microsoft YaHei"]
_FAMILIES += ["Yu Gothic", "Malgun Gothic", "Arial Unicode MS", "WenQuanYi Zen Hei"]


@functools.cache
def families() -> list[str]:
    """Matplotlib's own font, and then those installed that have what it lacks."""
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return [name for name in _FAMILIES if name in installed]


def _has_glyph(character: str) -> bool:
    fonts = (font_manager.get_font(font_manager.findfont(name)) for name in families())
    return character.isascii() or any(font.get_char_index(ord(character)) for font in fonts)


def legible(text: str) -> str:
    """With Latin letters for what no installed font can draw."""
    return (
        text
        if text.isascii()
        else "".join(own if _has_glyph(own) else anyascii(own) for own in text.replace("\xad", ""))
    )


def _legible_labels(labels: FuncFormatter) -> FuncFormatter:
    return FuncFormatter(lambda value, position: legible(str(labels(value, position))))


def make_legible(figure: Figure) -> None:
    for axes in figure.axes:
        for axis in (own for parent in (axes, *axes.child_axes) for own in (parent.xaxis, parent.yaxis)):
            if isinstance(labels := axis.get_major_formatter(), FuncFormatter):
                axis.set_major_formatter(_legible_labels(labels))
    for text in figure.findobj(Text):
        text.set_text(legible(text.get_text()))
