"""The report's charts, as inline SVG. Each is as wide as a phone, so its text needs no scaling."""

import io
import re
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from markupsafe import Markup
from matplotlib import style
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from roughsql.regions.results import BetaProfile
from roughsql.report.wording import abridged

INK, MUTED, TRACK, ACCENT, PALE = "#1d2733", "#5c6875", "#edf0f3", "#1f6f8b", "#a9cbd8"
POINTS_AN_INCH = 72
WIDTH, ROW, CURVE_HEIGHT = 400, 37, 250  # points
# As shares of a row: a bar's thickness, and how far above it its label and the row's top are.
THICKNESS, LABEL_GAP, TOP = 0.24, 0.29, 0.8
LINE = 46  # characters that fit above a bar
CURVE_STEPS = 400  # more than the chart has room to show

_STYLE: dict[Any, Any] = {
    "font.size": 13.5,
    "font.sans-serif": ["DejaVu Sans"],  # comes with matplotlib; the page sets the font shown
    "text.color": INK,
    "text.parse_math": False,  # a $ in a name is a $
    "svg.fonttype": "none",  # text stays text, in any script that the reader's fonts have
    "svg.hashsalt": "roughsql",  # else ids are random
}
_styling = threading.Lock()


class Bar(NamedTuple):
    """Solid from `start` to `end`, and pale for the rest of the way from 0 to `reach`."""

    label: object
    figure: str
    end: float
    start: float = 0
    reach: float = 0


def bars(rows: Sequence[Bar], title: str, scale: float = 1) -> Markup:
    """A bar a row, under its label and figure. A full bar is `scale`."""
    low, places = min(0, *(bar.end for bar in rows)), range(len(rows))
    with _figure(ROW * len(rows)) as figure:
        axes = figure.add_axes((0, 0, 1, 1), xlim=(low, scale), ylim=(len(rows) - TOP, -TOP))
        axes.set_axis_off()
        layers: dict[str, list[tuple[float, float]]] = {
            TRACK: [(low, scale)] * len(rows),
            PALE: [(0, bar.reach) for bar in rows],
            ACCENT: [(bar.start, bar.end) for bar in rows],
        }
        for color, spans in layers.items():
            lefts, widths = [a for a, _ in spans], [b - a for a, b in spans]
            axes.barh(places, widths, THICKNESS, lefts, color=color, clip_on=False)
        for y, bar in enumerate(rows):
            axes.text(low, y - LABEL_GAP, abridged(bar.label, LINE - len(bar.figure)))
            axes.text(scale, y - LABEL_GAP, bar.figure, ha="right", color=MUTED)
        return _inline(figure, title)


def curve(profiles: Sequence[BetaProfile], title: str) -> Markup:
    """γ against β: the last profile solid, any other pale behind it."""
    with _figure(CURVE_HEIGHT) as figure:
        axes = figure.add_axes((0.13, 0.21, 0.835, 0.75), xlim=(0.5, 1), ylim=(0, 1))
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0, pad=9, labelcolor=MUTED)
        axes.set_yticks([0, 0.25, 0.5, 0.75, 1], ["0%", "25%", "50%", "75%", "100%"])
        axes.set_xlabel("β, the share of a group that must agree", color=MUTED, labelpad=6)
        axes.grid(axis="y", color=TRACK, linewidth=1, clip_on=False)
        for profile in profiles:
            stride = -(-len(profile.steps) // CURVE_STEPS)
            steps = profile.steps[::-stride][::-1]
            color, width = (ACCENT, 2) if profile is profiles[-1] else (PALE, 5)
            betas = [0.5, *(float(step.high) for step in steps)]
            gammas = [steps[0].gamma, *(step.gamma for step in steps)]
            axes.step(betas, gammas, color=color, linewidth=width, clip_on=False)
        return _inline(figure, title)


@contextmanager
def _figure(height: float) -> Iterator[Figure]:
    """A figure that owes nothing to the user's matplotlib settings, and leaves them as they were.

    The SVG writer takes its options only from those settings, so they are swapped while it draws.
    """
    with _styling, style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser draws the glyphs
        yield Figure(figsize=(WIDTH / POINTS_AN_INCH, height / POINTS_AN_INCH), frameon=False)


def _inline(figure: Figure, title: str) -> Markup:
    """The figure as part of a page: without SVG's prologue, and ids that two charts would share."""
    document = io.StringIO()
    FigureCanvasSVG(figure).print_svg(document)  # type: ignore[no-untyped-call]
    svg = document.getvalue()
    body = re.sub(r'<g id="\w[^"]*"', "<g", svg[svg.index('<g id="figure_1"') :])
    opening = Markup('<svg viewBox="0 0 {:g} {:g}" role="img" aria-label="{}">')
    return opening.format(*figure.get_size_inches() * POINTS_AN_INCH, title) + Markup(body)
