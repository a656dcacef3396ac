"""A figure that is measured in points and sized to its contents, with a title above and a key below."""

import textwrap
from collections.abc import Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from wordweft.errors import warn

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9"
INK, GREY = "#1c2430", "#667080"

_FONT = "DejaVu Sans"  # It ships with matplotlib.
_MARGIN, _LINE, _LEAST_WIDTH = 10, 12, 380
_FULL_SHADE = 0.5

Key = Sequence[tuple[str, Mapping[str, Any]]]
"""Each entry's name, and the style of the short line beside it."""


def shortened(text: object, most: int) -> str:
    line = " ".join(str(text).split())
    return line if len(line) <= most else f"{line[: most - 1]}…"


def _tint(colour: str, strength: float) -> tuple[float, ...]:
    """Opaque, so that a node hides the edges behind it."""
    from matplotlib.colors import to_rgb

    return tuple(1 - _FULL_SHADE * strength * (1 - part) for part in to_rgb(colour))


def box(fill: Any = "white") -> dict[str, Any]:
    return {"boxstyle": "round,pad=0.4", "facecolor": fill, "edgecolor": INK}


@cache
def _characters(font_file: str) -> frozenset[int]:
    from matplotlib.font_manager import get_font

    return frozenset(get_font(font_file).get_charmap())


@cache
def _font_with(character: str) -> str | None:
    from matplotlib.font_manager import fontManager

    # Last Resort has a placeholder for every character.
    plain = (font for font in fontManager.ttflist if font.style == "normal" and "Resort" not in font.name)
    fonts = sorted(plain, key=lambda font: (font.name != _FONT, abs(int(font.weight) - 400), font.name))
    return next((font.name for font in fonts if ord(character) in _characters(font.fname)), None)


class Canvas:
    def __init__(self) -> None:
        from matplotlib.figure import Figure

        self.figure = Figure(dpi=144, facecolor="white")
        self.figure.set_layout_engine("none")
        self.axes = self.figure.add_axes((0, 0, 1, 1))
        self.axes.set_axis_off()
        self._lacking: set[str] = set()

    def text(self, x: float, y: float, text: str, size: float = 9, **style: Any) -> Any:
        """A user's text is never read as mathematics or TeX, and its script gets a font if there is one."""
        fonts = {
            character: _font_with(character) if character.isprintable() else None
            for character in text.replace("\n", "")
        }
        lacking = {character for character, font in fonts.items() if not font}
        self._lacking |= set(filter(str.isprintable, lacking))
        text = text.translate(dict.fromkeys(map(ord, lacking), "\ufffd"))
        family = list(dict.fromkeys([_FONT, *filter(None, fonts.values())]))
        style = {"color": INK, "ha": "center", "va": "center", **style}
        return self.axes.text(x, y, text, size=size, family=family, parse_math=False, usetex=False, **style)

    def node(self, x: float, y: float, name: str, colour: str, strength: float = 1, **style: Any) -> None:
        self.text(x, y, name, bbox=box(_tint(colour, strength)) | {"linewidth": 0.7}, **style)

    def number(self, x: float, y: float, figures: str, **style: Any) -> None:
        self.text(x, y, figures.replace("-", "−"), 7, color=GREY, **style)

    @staticmethod
    def swatch(name: object, colour: str) -> tuple[str, dict[str, Any]]:
        """The key's entry for nodes of this colour."""
        return shortened(name, 30), {"color": _tint(colour, 1), "linewidth": 8, "solid_capstyle": "butt"}

    def width(self, text: str, size: float = 9, **style: Any) -> float:
        drawn = self.text(0, 0, text, size, **style)
        width = float(drawn.get_window_extent().width * 72 / self.figure.dpi)
        drawn.remove()
        return width

    def finish(
        self, heading: tuple[str, str], extent: tuple[float, float, float], key: Key, note: str
    ) -> "Figure":
        """`heading` is the title and the text. `extent` is the right, bottom and top. The left is 0."""
        (title, quoted), (width, y, top) = heading, extent
        width = max(width, _LEAST_WIDTH, self.width(title, 11, weight="bold"))
        most = int(width / 4)
        while self.width(shortened(quoted, most), style="italic") > width:
            most -= 4
        self.text(0, top + 34, title, 11, ha="left", weight="bold")
        self.text(0, top + 18, shortened(quoted, most), ha="left", style="italic")

        x, y = width, y - _LINE / 2
        for name, style in key:
            needed = 24 + self.width(name, 8)
            if x + needed > width:
                x, y = 0, y - _LINE - 1
            self.axes.plot((x, x + 18), (y, y), **style)
            self.text(x + 24, y, name, 8, ha="left")
            x += needed + 14
        for line in textwrap.wrap(note, int(width / 4.3)):
            self.text(0, (y := y - _LINE) - 3, line, 8, ha="left", color=GREY)

        left, right, bottom, top = -_MARGIN, width + _MARGIN, y - 6 - _MARGIN, top + 40 + _MARGIN
        self.axes.set(xlim=(left, right), ylim=(bottom, top))
        self.figure.set_size_inches((right - left) / 72, (top - bottom) / 72)
        if self._lacking:
            warn(
                f"No font on this machine has {min(self._lacking)!r}, so it is drawn as \ufffd. Install a "
                "font for its script, such as one of Noto's, and delete matplotlib's cache of fonts."
            )
        return self.figure
