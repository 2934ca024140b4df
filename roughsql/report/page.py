"""Findings as HTML. The words are in templates/."""

import re
from collections.abc import Iterator

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from roughsql.report import charts
from roughsql.report.charts import Bar
from roughsql.report.findings import Findings
from roughsql.results import text
from roughsql.results.reducts import Reduct
from roughsql.results.regions import Significance

BARS = 10


def render(found: Findings) -> str:
    environment = Environment(
        loader=PackageLoader("roughsql.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "counted": text.counted,
        "fraction": text.fraction,
        "shown": text.shown,
        "number": "{:,}".format,
        "percent": percent,
        "verbatim": verbatim,
    }
    return environment.get_template("page.html").render(
        vars(found) | vars(found.overview), charts=dict(_charts(found)), BARS=BARS
    )


def percent(share: float | None) -> str:
    """One place, but never 0% or 100% for what is only close to it."""
    if share is None:
        return "–"
    rounded = round(100 * share, 1)
    if rounded in (0, 100) and share not in (0, 1):
        return ">99.9%" if rounded else "<0.1%" if share > 0 else ">−0.1%"
    return f"{rounded:g}%".replace("-", "−")


def verbatim(sql: str) -> Markup:
    """SQL that copies as it is, though a name in it has control characters."""
    return Markup(re.sub(r"[\x00-\x08\x0b-\x1f]", lambda c: f"&#{ord(c[0])};", escape(sql)))


def _charts(found: Findings) -> Iterator[tuple[str, Markup]]:
    for key, reduct in ("steps", found.overview.reduct), ("approximate", found.approximate):
        if reduct and reduct.steps:
            yield key, charts.bars(_steps(reduct), "What each step adds")
    yield "significance", charts.bars(_scores(found.significance), "What each column is worth")
    yield "curve", charts.curve(found.profiles, "γ against β")
    regions = [
        Bar(_label(r.value), f"{r.lower:,} to {r.upper:,}", r.lower, reach=r.upper)
        for r in found.regions
    ]
    longest = max(1, *(region.upper for region in found.regions))
    yield "regions", charts.bars(regions, "Rows surely and possibly of each value", longest)


def _steps(reduct: Reduct) -> list[Bar]:
    """A bar a step, with its gain solid. The last steps of a long reduct share one."""
    levels = [
        (f"{n}. {step.attribute}", (step.accuracy if reduct.epsilon else step.gamma) or 0)
        for n, step in enumerate(reduct.steps, 1)
    ]
    if len(levels) > BARS:
        levels[BARS - 1 :] = [(f"the other {len(levels) - BARS + 1:,} columns", levels[-1][1])]
    before = [0, *(level for _, level in levels)]
    return [
        Bar(label, percent(level), level, start=min(start, level), reach=level)
        for (label, level), start in zip(levels, before, strict=False)
    ]


def _scores(significance: Significance) -> list[Bar]:
    """Where no attribute has any significance, how well each does alone."""
    telling = any(score.significance for score in significance)
    worth = [
        (score.attribute, (score.significance or 0) if telling else score.accuracy_alone)
        for score in significance.ranked()[:BARS]
    ]
    return [Bar(name, percent(share), share) for name, share in worth]


def _label(value: object) -> str:
    return text.shown(value, 1_000) or "(empty)"
