"""A source as a decision table: which columns play which part, and under which names."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import TYPE_CHECKING

from sqlglot import exp

from roughsql.columns.column import Column
from roughsql.columns.literals import complete, require_literal
from roughsql.columns.lookup import find
from roughsql.columns.opaque import Opaque
from roughsql.columns.spellings import value_of
from roughsql.common.arguments import argument, either
from roughsql.common.options import Decision, Names, Roles
from roughsql.dataset.weights import WHOLE_WEIGHT, check_weights, counts
from roughsql.engine.interface import Engine
from roughsql.engine.source import Source
from roughsql.errors import OptionError, SourceError
from roughsql.search.universe import Universe
from roughsql.theory.chain import Rows
from roughsql.trees import build

if TYPE_CHECKING:
    from roughsql.columns.cuts import Cuts

_ASIDES_NAMED = 3  # columns that are not data, each with a note of its own
MOST_COPIES = 3  # of a row, on average: up to here repeats are a faulty load, beyond it evidence


@dataclass(frozen=True)
class Dataset:
    source: Source
    attributes: tuple[Column, ...]
    decisions: tuple[Column, ...]  # none, one, or several that count as their tuple
    weight: Column | None
    relation: str  # the engine's view: the source's columns, a bin for each of `cuts`, the weight
    required: tuple[Column, ...] = ()  # rows with a NULL in any of these are left out
    cuts: Mapping[Column, Cuts] = field(default_factory=dict)
    label: Column | None = None  # names each row, and is no attribute

    @classmethod
    def of(cls, source: Source, roles: Roles) -> Dataset:
        decisions = find(source.columns, roles.decisions)
        named = set(find(source.columns, roles.names))
        weight = next((c for c in source.columns if c.is_weight and c not in named), None)
        if roles.weight is not None:
            [weight] = find(source.columns, [roles.weight])
        data = cls(source, (), decisions, weight, source.relation)
        excluded = set(find(source.columns, roles.exclude))
        for column in decisions:
            if column in excluded:
                raise OptionError(f"The decision {column.name!r} cannot be excluded.")
            if column == weight:
                raise OptionError(f"The decision {column.name!r} cannot also be the weight.")
        if roles.attributes is None:
            chosen = {c for c in source.columns if not c.aside}.difference(decisions, [weight])
        else:
            chosen = set(data._named_attributes(roles.attributes))
        attributes = tuple(c for c in source.columns if c in chosen and c not in excluded)
        if not attributes:
            beside = f" beside the decision {data.decision_name!r}" if decisions else ""
            raise OptionError(f"No attribute is left{beside}.")
        for column in (*attributes, *decisions):
            if column.kind == "ungroupable":
                raise SourceError(
                    f"Column {column.name!r} has type {column.dtype}, which {source.engine.name} "
                    "cannot group by. Exclude it, or cast it to text."
                )
        if weight:
            check_weights(source, weight, whole=False)
        notes = [
            f"Column {c.name!r} {c.aside}, so it is no attribute unless {argument('attributes')} "
            "names it."
            for c in source.columns
            if c.aside and roles.attributes is None and c not in named and c != weight
        ][:_ASIDES_NAMED]
        if weight and weight not in named:
            notes.append(
                "Rows count by the weights that the file gives them. To count each once, pass "
                f"{argument('exclude', weight.name)}."
            )
        source = replace(source, notes=(*source.notes, *notes)) if notes else source
        return replace(data, source=source, attributes=attributes)._viewed()

    @property
    def engine(self) -> Engine:
        return self.source.engine

    @property
    def decision(self) -> Column:
        """The decision, for work that takes exactly one."""
        self.require_decision()
        if len(self.decisions) > 1:
            raise OptionError(f"This takes one decision, not {len(self.decisions)}.")
        return self.decisions[0]

    @property
    def decision_name(self) -> Decision:
        """The decision as results give it."""
        names = tuple(column.name for column in self.decisions)
        return names[0] if len(names) == 1 else names

    def require_decision(self) -> None:
        if not self.decisions:
            how = either("roughsql.table(source, decision=...)", "--decision")
            raise OptionError(f"This needs a decision: name a column with {how}.")

    @property
    def whole_row(self) -> list[str]:
        """The source's columns, in all of which a row's copy equals it."""
        return [c.key for c in self.source.columns if c != self.weight and c.kind != "ungroupable"]

    def distinct_rows(self) -> int:
        every = self.whole_row
        return self.engine.count(build.select(*every, source=self.relation, group=every))

    def without_incomplete_rows(self) -> Dataset:
        data = replace(self, required=(*self.attributes, *self.decisions))._viewed()
        if not self.engine.any(data.relation):
            raise SourceError(
                f"All {self._all_rows():,} rows have a missing value, so none is left."
            )
        return data

    def labelled(self, name: str | None) -> Dataset:
        return self if name is None else replace(self, label=find(self.source.columns, [name])[0])

    def binned(self, cuts: Mapping[Column, Cuts]) -> Dataset:
        return replace(self, cuts=cuts)._viewed() if cuts else self

    def with_source(self, source: Source) -> Dataset:
        """The same table, on a view of its source in which some columns have been converted."""
        if source is self.source:
            return self
        new = dict(zip(self.source.columns, source.columns, strict=True))
        return replace(
            self,
            source=source,
            relation=source.relation,
            attributes=tuple(new[column] for column in self.attributes),
            decisions=tuple(new[column] for column in self.decisions),
            required=tuple(new[column] for column in self.required),
            cuts={
                new[c]: replace(cuts, notation=None) if new[c].notation else cuts
                for c, cuts in self.cuts.items()
            },
        )._viewed()

    def notes(self, size: int) -> tuple[str, ...]:
        """What users should know of how the table came to have `size` rows."""
        if not self.required:
            return self.source.notes
        before = self._all_rows()
        dropped = f"{before - size:,} of {before:,} rows have a missing value, and are left out."
        return (*self.source.notes, dropped)

    def select(self, attributes: Names | None) -> tuple[Column, ...]:
        """Some of the attributes, in the order given; all of them for None."""
        if attributes is None:
            return self.attributes
        chosen = self._named_attributes(attributes)
        if others := set(chosen).difference(self.attributes):
            name = min(column.name for column in others)
            raise OptionError(f"Column {name!r} was left out of the attributes of this table.")
        return chosen

    def key(self, column: Column) -> str:
        """The column of `relation` that is analysed for one of the user's."""
        return f"{column.key}_0" if column in self.cuts else column.key

    def is_text(self, column: Column) -> bool:
        """Whether what is analysed for a column is text, as a bin is."""
        return column.kind == "text" or column in self.cuts

    def rows(self, attributes: Sequence[Column]) -> Rows:
        """The table as the engine's exact counts see it, for which weights must be whole."""
        if self.weight:
            check_weights(self.source, self.weight, whole=True)
        return Rows(
            self.relation,
            tuple(map(self.key, attributes)),
            tuple(map(self.key, self.decisions)),
            tuple(column.key for column in self.source.columns),
            WHOLE_WEIGHT if self.weight else None,
        )

    def universe(self, attributes: Sequence[Column]) -> Universe:
        """Start an analysis. Call it inside `Handle.call`."""
        kinds = ["text" if self.is_text(column) else column.kind for column in self.decisions]
        return Universe.of(self.engine, self.rows(attributes), integer=kinds == ["integer"])

    def decision_value(self, given: object) -> object:
        """A decision value in the type of its column: the CLI has only text to give.

        With several decisions it is a tuple, with a value for each.
        """
        self.require_decision()
        if len(self.decisions) == 1:
            return self._value_of(self.decision, given)
        if not isinstance(given, list | tuple) or len(given) != len(self.decisions):
            raise OptionError(f"Give a value for each of {self.decision_name!r}, not {given!r}.")
        return tuple(map(self._value_of, self.decisions, given))

    def _value_of(self, column: Column, given: object) -> object:
        given = given.item() if hasattr(given, "item") else given  # a NumPy scalar
        if given is None:
            return None
        if column in self.cuts:
            return str(given)
        exact = (
            column.kind == "decimal"
            and type(given) in (int, Decimal)
            and Decimal(str(given)).is_finite()
        )
        if exact or column.kind == "other" or isinstance(given, Opaque):
            require_literal(given, column, self.engine.own_dialect)
            return given
        try:
            return value_of(given, column)
        except ValueError:
            raise OptionError(
                f"{given!r} is not a value of {column.name!r}, which holds {column.kind} values."
            ) from None

    def _named_attributes(self, names: Names) -> tuple[Column, ...]:
        chosen = find(self.source.columns, names)
        for column in chosen:
            if column in self.decisions or column == self.weight:
                part = "weight" if column == self.weight else "decision"
                raise OptionError(f"The {part} {column.name!r} cannot also be an attribute.")
        return chosen

    def _viewed(self) -> Dataset:
        """With a `relation` that has the rows that count, and the columns that are derived."""
        # A notation is applied in a step of its own, or it would be once for every cut.
        spelled = {c: cuts.notation for c, cuts in self.cuts.items() if cuts.notation}
        value = {c: f"{c.key}_1" if c in spelled else c.key for c in self.source.columns}
        read = [build.named(n.read(c, c.key), value[c]) for c, n in spelled.items()]
        keys = [column.key for column in self.source.columns]
        rows = self.source.relation
        tests = complete([value[column] for column in self.required])
        added = [build.named(cuts.bin(value[c]), self.key(c)) for c, cuts in self.cuts.items()]
        if self.weight:
            tests.append(counts(self.weight.key))
            added.append(build.named(build.bigint(self.weight.key), WHOLE_WEIGHT))
        if not (tests or added):
            return self
        view = build.select(
            *keys,
            *added,
            source=build.select(*keys, *read, source=rows) if read else rows,
            where=build.fold(exp.And, tests) if tests else None,
        )
        return replace(self, relation=self.engine.view(view))

    def _all_rows(self) -> int:
        size = build.total(build.bigint(self.weight.key)) if self.weight else build.count()
        [(rows,)] = self.engine.rows(build.select(size, source=self.source.relation))
        return int(rows or 0)
