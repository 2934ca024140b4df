"""`Table.report`: asks the table everything that its report shows."""

from __future__ import annotations

import os
from collections.abc import Mapping
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

from roughsql.api.dependencies import DependencyMethods
from roughsql.api.overview import Lead, lead
from roughsql.api.profile import profile, query_for
from roughsql.api.regions import RegionMethods
from roughsql.api.rules import RuleMethods
from roughsql.api.sql import SQLMethods
from roughsql.common.arguments import argument
from roughsql.common.options import Goal, Number, tolerance
from roughsql.common.urls import public
from roughsql.dataset.dataset import Dataset
from roughsql.errors import EngineError, OptionError, RoughSQLError
from roughsql.files.outputs import replacing
from roughsql.reducts import exact
from roughsql.reducts.analysis import Analysis
from roughsql.reducts.results import Reduct
from roughsql.reducts.significance import significance
from roughsql.reducts.steps import with_measured_steps
from roughsql.report.findings import Conflict, Findings, Region
from roughsql.report.overview import Overview
from roughsql.report.profile import Profile, profile_page
from roughsql.trees.dialects import dialect_for

if TYPE_CHECKING:
    from roughsql.rules import Rules

DECISION_VALUES = 10  # the commonest, whose regions are shown
CONFLICTS = 8  # the largest
# More classes can take thousands of rules, and seconds to find them, for a page that shows ten.
MOST_CLASSES_FOR_RULES = 15_000


class ReportMethods(DependencyMethods, RegionMethods, RuleMethods, SQLMethods):
    def report(
        self,
        path: str | os.PathLike[str],
        *,
        value: object = None,
        beta: Number = 1,
        epsilon: Number | None = None,
        dialect: str | None = None,
        storage_options: Mapping[str, Any] | None = None,
    ) -> Overview | Profile:
        """Write one self-contained HTML page about the table, and return its main finding.

        Like `analyze`, it shows the exact result if that is a real dependency, and otherwise an
        explanation. With no decision it is a profile: keys, dependencies and the worst violations.

        Args:
            path: The .html file to write, or its URL.
            value: Show the explanation of this value of the decision; see `explain`.
            beta: The share of a class that must have one decision for it to be positive.
            epsilon: Show an approximate reduct; see `reduct`.
            dialect: Of the SQL on the page. By default, the one that runs where the source is.
            storage_options: For a URL. By default, those that the source was opened with.

        >>> loans.report("loans.html")
        """
        from roughsql.report.page import exact_page, explanation_page  # slow to import

        if Path(public(path)).suffix.lower() not in (".html", ".htm"):
            raise OptionError(f"Name the report's file .html, not {public(path)!r}.")
        goal, is_exact = Goal.of("lower", beta), tolerance(epsilon) is None
        if value is not None and not is_exact:
            raise OptionError(
                f"{argument('value')} asks for an explanation, and {argument('epsilon')} for an "
                "approximate reduct: give one of them."
            )
        with self._handle.current() as data:
            inputs = data.source.inputs.with_storage(storage_options)
            inputs.protect(path, overwrite=True)
            dialect = dialect_for(dialect, data.engine.printed_dialect)
        # The draft comes first: a bad path fails before the long work, and a source that changed
        # during it leaves no page.
        with replacing(path, inputs.storage) as draft, self._handle.call() as data:
            if not data.decisions and value is None and is_exact and goal.beta == 1:
                return self._profile(data, draft, dialect)
            data.require_decision()
            analysis, name = Analysis(data, data.attributes, goal), data.source.table_name
            found = lead(analysis, value) if is_exact else self._approximate(analysis, epsilon)
            if found.overview.explanation:
                page = explanation_page(found.overview, name, dialect)
            else:
                page = exact_page(self._findings(found, name, dialect))
            draft.write_text(page, encoding="utf-8", newline="\n")
        return found.overview

    def _profile(self, data: Dataset, draft: Path, dialect: str) -> Profile:
        found = profile(self, data)
        page = profile_page(
            found,
            name=data.source.table_name,
            width=len(data.attributes),
            cuts=self.cuts,
            dialect=dialect,
            queries=[query_for(broken, data, dialect) for broken in found.violations],
        )
        draft.write_text(page, encoding="utf-8", newline="\n")
        return found

    def _approximate(self, analysis: Analysis, epsilon: Number | None) -> Lead:
        counts = analysis.summary()
        reduct = self.reduct(epsilon=epsilon, measure_steps=False)
        return Lead(Overview(counts, exact.core(analysis), reduct), analysis)

    def _findings(self, found: Lead, name: str, dialect: str) -> Findings:
        overview, analysis = found.overview.without_identifiers or found.overview, found.analysis
        reduct, beta, every = overview.reduct, analysis.goal.beta, overview.summary.attributes
        chosen = reduct.attributes or every
        fewer = chosen != every
        focus = self.summary(chosen, beta=beta) if fewer else overview.summary
        few_classes = focus.classes <= MOST_CLASSES_FOR_RULES
        return Findings(
            name=name,
            dialect=dialect,
            summary=overview.summary,
            core=overview.core,
            reduct=reduct if reduct.approximate else with_measured_steps(analysis, reduct),
            only_a_key=overview.only_a_key,
            notes=found.overview.notes,
            focus=focus,
            significance=None
            if reduct.approximate
            else significance(analysis, analysis.attributes),
            profiles=tuple(map(self.beta_profile, dict.fromkeys([every, chosen]))),
            regions=self._regions(chosen, beta),
            conflicts=self._conflicts(chosen, beta) if focus.conflicting else (),
            rules=self._rules_of(reduct, beta) if reduct.attributes and few_classes else None,
            cuts=self.cuts,
            # They read a table by name: the source's path or query may hold a secret.
            queries={
                operation: self.sql(operation, chosen, dialect=dialect, table=name, beta=beta)
                for operation in ("summary", "partition", "conflicts")
            },
        )

    def _rules_of(self, reduct: Reduct, beta: Fraction) -> Rules | None:
        """None if they are past a limit of `rules`."""
        majority = reduct.approximate and beta == 1  # few of its classes are free of exceptions
        try:
            return self.rules(reduct.attributes, beta=beta, majority=majority)
        except EngineError:
            raise
        except RoughSQLError:
            return None

    def _regions(self, chosen: tuple[str, ...], beta: Fraction) -> tuple[Region, ...]:
        rows = self.decision_regions(chosen, beta=beta, limit=DECISION_VALUES).to_rows()
        return tuple(Region(_decision(row[:-3]), *row[-3:]) for row in rows)

    def _conflicts(self, chosen: tuple[str, ...], beta: Fraction) -> tuple[Conflict, ...]:
        rows = self.largest_classes(chosen, limit=CONFLICTS, below=beta).to_rows()
        n = len(chosen)
        return tuple(Conflict(row[:n], row[n], _decision(row[n + 1 : -1]), row[-1]) for row in rows)


def _decision(values: tuple[Any, ...]) -> Any:
    """The value of one decision, or the tuple of several."""
    return values[0] if len(values) == 1 else values
