"""A Table whose rows match by more than equality.

`Answers` has a method for each of Table's that has a meaning then, with the arguments that do.
Every other method and argument, however new, is refused, so that none answers as if by equality.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from roughsql.api.regions import frozen
from roughsql.api.table import Table
from roughsql.api.textbook import TextbookMethods
from roughsql.common.arguments import argument, either
from roughsql.common.comparison import Comparison
from roughsql.common.options import (
    MAX_REDUCTS,
    Goal,
    Names,
    Number,
    Search,
    precision,
    seconds,
    share,
    strings,
    whole_number,
)
from roughsql.dataset.dataset import Dataset
from roughsql.dataset.handle import Handle
from roughsql.dataset.relation import Relation
from roughsql.errors import OptionError
from roughsql.matching.concepts import Concept
from roughsql.matching.definitions import Definitions
from roughsql.matching.reducts import Analysis
from roughsql.matching.regions import Regions
from roughsql.matching.rules import Induction
from roughsql.matching.scheme import Scheme
from roughsql.printed.statements import Statement
from roughsql.reducts.results import Core, Reduct, Reducts, Verdict
from roughsql.regions.labels import approximation
from roughsql.regions.results import Approximation, Check, Summary
from roughsql.report.overview import Overview
from roughsql.rules import Rules
from roughsql.trees.dialects import dialect_for

_NO_CLASSES = "rows that match need not be equal, so they form no classes"
_NO_SHARES = "a share of a class needs classes, and rows that match form none"
_REASONS = {
    **dict.fromkeys(["partition", "largest_classes", "violations", "broken_groups"], _NO_CLASSES),
    **dict.fromkeys(["keys", "dependencies", "heuristic", "ties", "preserve"], _NO_CLASSES),
    **dict.fromkeys(["beta", "beta_profile", "epsilon", "majority"], _NO_SHARES),
}
_COMMANDS = {"broken_groups": "violations", "beta_profile": "beta"}  # that call these methods
_EXACT = Goal("lower", Fraction(1))


@dataclass(frozen=True)
class Answers:
    """Table documents the methods, and supplies their defaults."""

    _handle: Handle[Dataset]
    _comparison: Comparison

    def summary(self, attributes: Names | None) -> Summary:
        with self._handle.call() as data:
            return self._regions(data, attributes).summary()

    def check(self, attributes: Names | None, min_gamma: Number) -> Check:
        least = share(min_gamma, "min_gamma")
        with self._handle.call() as data:
            return self._regions(data, attributes).check(least)

    def positive_region(self, attributes: Names | None) -> Relation:
        return self._relation(attributes, "positive")

    def conflict_set(self, attributes: Names | None) -> Relation:
        return self._relation(attributes, "conflicting")

    def regions(
        self, attributes: Names | None, value: object, at_least: object, at_most: object
    ) -> Relation:
        if value is ...:
            return self._relation(attributes, None, value, at_least, at_most)
        names = frozen(attributes)
        self.approximate(value, names, at_least, at_most)  # the value must occur
        return self._relation(names, None, value)

    def approximate(
        self, value: object, attributes: Names | None, at_least: object, at_most: object
    ) -> Approximation:
        names = frozen(attributes)
        with self._handle.call() as data:
            found = self._regions(data, names, value, at_least, at_most)
            if found.concept is None:
                bounds = f"{argument('at_least')} or {argument('at_most')}"
                raise OptionError(f"Give {bounds if found.scheme.ordered else 'a decision value'}.")
            sizes, bound = found.sizes(), found.concept.bound
            parts = [self._relation(names, part, value, at_least, at_most) for part in sizes]
            given = {None: value, "at_least": at_least, "at_most": at_most}[bound]
            return approximation(data, given, Fraction(1), sizes, parts, bound)

    def analyze(self, attributes: Names | None) -> Overview:
        with self._handle.call() as data:
            analysis = self._analysis(data, attributes)
            reduct = analysis.reduct(Search(_EXACT), (), None)
            regions = Regions(self._scheme(data), analysis.attributes)
            return Overview(regions.summary(analysis.judge.conflicting), analysis.core(), reduct)

    def core(self, attributes: Names | None) -> Core:
        with self._handle.call() as data:
            return self._analysis(data, attributes).core()

    def reduct(
        self,
        attributes: Names | None,
        shortest: bool,
        keep: Names,
        timeout: float,
        measure_steps: bool | None,
    ) -> Reduct:
        search = Search(_EXACT, shortest=shortest, timeout=timeout)
        with self._handle.call() as data:
            kept = data.select(strings(keep))
            return self._analysis(data, attributes).reduct(search, kept, measure_steps)

    def reducts(
        self, attributes: Names | None, limit: int | None, keep: Names, timeout: float
    ) -> Reducts:
        most = MAX_REDUCTS if limit is None else whole_number(limit, "limit")
        bound = seconds(timeout)
        with self._handle.call() as data:
            kept = data.select(strings(keep))
            return self._analysis(data, attributes).reducts(kept, most, bound)

    def is_reduct(self, attributes: Names | None, timeout: float) -> Verdict:
        seconds(timeout)
        with self._handle.call() as data:
            chosen = data.select(attributes)
            return self._analysis(data, None).verdict(chosen)

    def rules(
        self, attributes: Names | Reduct | None, min_support: int, all: bool, possible: bool
    ) -> Rules:
        least = whole_number(min_support, "min_support")
        with self._handle.call() as data:
            if attributes is None and not (all or possible):
                attributes = self._analysis(data, None).reduct(Search(_EXACT), (), False)
            names = attributes.attributes if isinstance(attributes, Reduct) else attributes
            return Induction(self._scheme(data), data.select(names), all).rules(possible, least)

    def sql(
        self,
        operation: str,
        attributes: Names | None,
        dialect: str | None,
        table: str | None,
        value: object,
        at_least: object,
        at_most: object,
        reduct: Names | None,
    ) -> str:
        with self._handle.current() as data:
            regions = self._regions(data, attributes, value, at_least, at_most)
            names = [column.name for column in regions.chosen]
            checked = None if reduct is None else [column.name for column in data.select(reduct)]
            values = [regions.concept.value] if regions.concept else []
            request = Statement.of(operation, _EXACT, values, names, checked)
            dialect = dialect_for(dialect, data.engine.printed_dialect)
            whole: dict[str, Callable[[Definitions], Any]] = {
                "summary": Definitions.summary,
                "core": lambda found: found.core(names),
                "check": lambda found: found.check(names, request.reduct),
            }
            parts = {"conflicts": "conflicting", "regions": None, "approximation": None}
            if define := whole.get(name := request.operation):
                return regions.printed(define, dialect, table, whole_rows=False)
            if name in parts or name == "positive" or regions.concept:
                return regions.rows(parts.get(name, name)).printed(dialect, table)
            raise _refusal(self._comparison, name, f"`{name}`")

    def _scheme(self, data: Dataset) -> Scheme:
        return Scheme.of(data, self._comparison)

    def _analysis(self, data: Dataset, attributes: Names | None) -> Analysis:
        return Analysis(self._scheme(data), data.select(attributes))

    def _regions(
        self,
        data: Dataset,
        attributes: Names | None,
        value: object = ...,
        at_least: object = None,
        at_most: object = None,
    ) -> Regions:
        scheme = self._scheme(data)
        return Regions(
            scheme, data.select(attributes), Concept.of(scheme, value, at_least, at_most)
        )

    def _relation(self, attributes: Names | None, region: str | None, *concept: object) -> Relation:
        names = frozen(attributes)
        return Relation(
            self._handle, lambda data: self._regions(data, names, *concept).rows(region)
        )


class MatchingTable(Table):
    """A Table that was opened with `missing="any"`, `increasing`, `decreasing` or `within`."""

    def __init__(self, comparison: Comparison, *opened: Any) -> None:
        super().__init__(*opened)
        self._comparison = comparison


def _redirected(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
    signature, answer = inspect.signature(method), getattr(Answers, name, None)
    taken = list(inspect.signature(answer).parameters)[1:] if answer else []

    @functools.wraps(method)
    def call(table: MatchingTable, /, *arguments: Any, **options: Any) -> Any:
        if answer is None:
            called = either(name, _COMMANDS.get(name, name))
            raise _refusal(table._comparison, name, f"`{called}`")
        bound = signature.bind(table, *arguments, **options)
        for option, value in list(bound.arguments.items())[1:]:
            if option not in taken and not _is_default(signature.parameters[option], value):
                raise _refusal(table._comparison, option, argument(option, value))
        bound.apply_defaults()
        given = {option: bound.arguments[option] for option in taken}
        return answer(Answers(table._handle, table._comparison), **given)

    return call


def _is_default(parameter: inspect.Parameter, value: Any) -> bool:
    """The command line passes every option, and β as text."""
    return bool((precision(value) if parameter.name == "beta" else value) == parameter.default)


def _refusal(comparison: Comparison, name: str, spelled: str) -> OptionError:
    reason = _REASONS.get(name, "it is built only for rows that are compared by equality")
    return OptionError(f"{spelled} does not go with {comparison}: {reason}.")


for _name, _method in inspect.getmembers(Table, inspect.isfunction):
    if not _name.startswith("_") and not hasattr(TextbookMethods, _name):
        setattr(MatchingTable, _name, _redirected(_name, _method))
