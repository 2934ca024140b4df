"""How a user asks for rows to be compared by more than equality."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field
from typing import Any

from roughsql.common.arguments import argument
from roughsql.common.options import Names, strings
from roughsql.errors import OptionError


@dataclass(frozen=True)
class Comparison:
    """Columns are known by name. With nothing set, rows match by equality and it is falsy."""

    wildcards: bool = False
    increasing: tuple[str, ...] = ()
    decreasing: tuple[str, ...] = ()
    within: Mapping[str, object] = field(default_factory=dict)
    levels: Mapping[str, tuple[object, ...]] = field(default_factory=dict)
    own_levels: Mapping[str, tuple[object, ...]] = field(default_factory=dict)  # of a frame's types

    @classmethod
    def of(
        cls, missing: str, increasing: Names, decreasing: Names, levels: Any, within: Any
    ) -> Comparison:
        listed = {name: _levels(name, given) for name, given in _by_name("levels", levels).items()}
        found = cls(
            missing == "any",
            strings(increasing),
            strings(decreasing),
            _by_name("within", within),
            listed,
        )
        if listed and not found.ordered:
            raise OptionError(
                f"{argument('levels')} puts a column's values in order, which counts only once "
                f"{argument('increasing')} or {argument('decreasing')} names an attribute."
            )
        return found

    def __bool__(self) -> bool:
        return self.wildcards or self.ordered or bool(self.within)

    def __str__(self) -> str:
        """The options that were given, for a message."""
        names = ("increasing", "decreasing", "within")
        given = [argument(name) for name in names if getattr(self, name)]
        return " and ".join([argument("missing", "any")] * self.wildcards + given)

    def sparing(self, bins: Any) -> Any:
        """A request to bin all columns leaves out those with a distance. Named ones stay."""
        named = bins if isinstance(bins, Mapping) else {...: bins}
        return {**dict.fromkeys(self.within), **named}

    @property
    def ordered(self) -> bool:
        return bool(self.increasing or self.decreasing)


def refuse_bounds(at_least: object, at_most: object) -> None:
    """For a table with no ordered attribute."""
    if at_least is not None or at_most is not None:
        raise OptionError(
            f"{argument('at_most' if at_least is None else 'at_least')} needs ordered attributes: "
            f"name them with {argument('increasing')} or {argument('decreasing')}."
        )


def _by_name(option: str, given: Any) -> dict[str, Any]:
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise OptionError(f"{argument(option)} takes a dict with columns as keys, not {given!r}.")
    return {str(name): value for name, value in given.items()}


def _levels(name: str, given: Any) -> tuple[object, ...]:
    is_list = isinstance(given, Iterable) and not isinstance(given, str | Set | Mapping)
    if not is_list or not (levels := tuple(given)):
        raise OptionError(f"The levels of {name!r} must be a list, lowest first, not {given!r}.")
    return levels
