"""Which columns a person would choose for a key: identifiers, codes and dates, without NULLs."""

import re
from collections.abc import Collection, Sequence

from roughsql.columns.column import Column
from roughsql.dependencies import trees, tuning
from roughsql.dependencies.sample import Sampled

# "id" and "no" end too many ordinary words, such as "paid", to count unless they stand apart.
_IDENTIFIER = re.compile(r"(?i:(key|code|number|uuid|guid|sku|(^|[\W_])(id|no|nr))$)|[a-z]I[dD]$")


class Costs:
    def __init__(self, table: Sampled) -> None:
        [nulls] = table.engine.rows(trees.nulls(table.rows))
        self.nullable = {a for a, n in enumerate(nulls) if n}
        spoiled = tuning.SPOILED_COLUMN * table.probed_rows
        self.by_column = [
            _cost(column, table.seen.dictionaries[a].values)
            + tuning.NULLABLE * bool(nulls[a])
            + tuning.NEARLY_UNIQUE * (table.repeats([a]) <= spoiled + 1)
            for a, column in enumerate(table.columns)
        ]

    def of(self, attributes: Collection[int]) -> int:
        return sum(self.by_column[a] for a in attributes)

    def rank(self, attributes: Collection[int]) -> tuple[int, int, list[int]]:
        """The cheapest first. Of equals, people put the columns of the key first in a table."""
        return self.of(attributes), sum(attributes), sorted(attributes)


def _cost(column: Column, sampled: Sequence[object]) -> int:
    if _IDENTIFIER.search(column.name):
        return tuning.IDENTIFIER
    if column.kind in ("float", "decimal") or (column.kind == "text" and _is_free(sampled)):
        return tuning.MEASURE
    return tuning.NUMBER if column.kind in ("integer", "other") else tuning.CODE


def _is_free(sampled: Sequence[object]) -> bool:
    texts = [value for value in sampled if isinstance(value, str)]
    joined, (length, blanks) = "".join(texts), tuning.FREE_TEXT
    return bool(texts) and (
        len(joined) >= length * len(texts) or joined.count(" ") >= blanks * len(texts)
    )
