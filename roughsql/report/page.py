"""Results as HTML. The words are in templates/."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from roughsql.common import text
from roughsql.errors import OptionError
from roughsql.report import charts
from roughsql.report.charts import Bar
from roughsql.report.wording import abridged, gain, percent, verbatim, without_advice

if TYPE_CHECKING:
    from roughsql.explain import Explanation, Outcome, ScoredRule
    from roughsql.reducts.results import Reduct
    from roughsql.reducts.scores import Significance
    from roughsql.report.findings import Findings, Region
    from roughsql.report.overview import Overview

BARS = 10  # in one chart; the rest are in its table of figures
RULES_AS_SQL = 500  # more are slow to print, and too long for the page anyway


class Scoring(NamedTuple):
    """A model as SQL; None if that would be too long, or if the dialect cannot spell it."""

    sql: str | None = None
    spellable: bool = True


def exact_page(found: Findings) -> str:
    """The page about a reduct, which may also be an approximate one."""
    rules, scoring = found.rules, Scoring()
    if rules and len(rules) <= RULES_AS_SQL:
        scoring = _scoring(partial(rules.to_sql, found.dialect))
    return render("exact.html", **vars(found), charts=dict(_charts(found)), scoring=scoring)


def explanation_page(overview: Overview, name: str, dialect: str) -> str:
    found = overview.explanation
    assert found
    scorings = [
        (outcome, _scoring(partial(found.to_sql, dialect, value=outcome.value)))
        for outcome in found.outcomes
        if found.rules_for(outcome)
    ]
    return render(
        "explanation.html",
        **vars(overview),
        name=name,
        dialect=dialect,
        notes=overview.notes,
        chart=_gains(found.gains) if found.gains else None,
        scorings=scorings,
        surest=_surest(found),
    )


def render(template: str, **values: object) -> str:
    """A whole page. Jinja escapes whatever is not marked as Markup."""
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
        "abridged": abridged,
        "gain": gain,
        "percent": percent,
        "verbatim": verbatim,
        "without_advice": without_advice,
    }
    return environment.get_template(template).render(values, BARS=BARS)


def _surest(found: Explanation) -> tuple[Outcome, ScoredRule] | None:
    """The rule whose rate is most standard errors from its outcome's baseline."""

    def z_squared(pair: tuple[Outcome, ScoredRule]) -> float:
        baseline, rule = pair[0].baseline, pair[1]
        return rule.matched * (rule.confidence - baseline) ** 2 / (baseline * (1 - baseline))

    pairs = [(own, rule) for own in found.outcomes for rule in found.rules_for(own).values()]
    return max(pairs, key=z_squared, default=None)


def _scoring(to_sql: Callable[[], str]) -> Scoring:
    try:
        return Scoring(to_sql())
    except OptionError:
        return Scoring(spellable=False)


def _charts(found: Findings) -> Iterator[tuple[str, Markup]]:
    """The charts that say something: not a flat curve, nor regions that have no boundary."""
    reduct = found.reduct
    if reduct.steps and reduct.auc is not None:
        yield "steps", _gains({step.attribute: step.auc_gain or 0 for step in reduct.steps})
    elif reduct.steps:
        yield "steps", _steps(reduct)
    if found.significance:
        yield "significance", _scores(found.significance)
    if any(len(profile.steps) > 1 for profile in found.profiles):
        yield "curve", charts.curve(found.profiles, "γ against β")
    if found.focus.conflicting:
        regions = [_region(region) for region in found.regions]
        longest = max(1, *(region.upper for region in found.regions))
        yield "regions", charts.bars(regions, "Rows surely and possibly of each value", longest)


def _gains(gains: dict[str, float]) -> Markup:
    """The AUC that each column adds. The last of many share a bar."""
    rows = list(gains.items())
    if len(rows) > BARS:
        rest = rows[BARS - 1 :]
        rows[BARS - 1 :] = [(f"the other {len(rest):,} columns", sum(auc for _, auc in rest))]
    bars = [Bar(name, gain(auc), max(auc, 0)) for name, auc in rows]
    return charts.bars(bars, "The AUC that each column adds", max(bar.end for bar in bars) or 1)


def _steps(reduct: Reduct) -> Markup:
    """A bar a step, with its gain solid. The last steps of a long reduct share one."""
    levels = [
        (f"{n}. {step.attribute}", (step.accuracy if reduct.approximate else step.gamma) or 0)
        for n, step in enumerate(reduct.steps, 1)
    ]
    if len(levels) > BARS:
        levels[BARS - 1 :] = [(f"the other {len(levels) - BARS + 1:,} columns", levels[-1][1])]
    unaided = reduct.baseline_accuracy or levels[0][1] - (reduct.steps[0].gain or 0)
    before = [unaided, *(level for _, level in levels)]
    bars = [
        Bar(label, percent(level), level, start=min(start, level), reach=level)
        for (label, level), start in zip(levels, before, strict=False)
    ]
    return charts.bars(bars, "What each step adds")


def _region(region: Region) -> Bar:
    sizes = " to ".join(f"{n:,}" for n in sorted({region.lower, region.upper}))
    return Bar(region.value, sizes, region.lower, reach=region.upper)


def _scores(significance: Significance) -> Markup:
    """A bar for each attribute's significance or, where all are 0, for its accuracy alone."""
    telling = any(score.significance for score in significance)
    worth = [
        (score.attribute, (score.significance or 0) if telling else score.accuracy_alone)
        for score in significance.ranked()[:BARS]
    ]
    bars = [Bar(name, percent(share), share) for name, share in worth]
    longest = max(abs(share) for _, share in worth) if telling else 1  # they can all be tiny
    return charts.bars(bars, "What each column is worth", longest or 1)
