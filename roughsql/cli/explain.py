"""The commands that explain a decision, and score new rows with a saved model."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import roughsql
from roughsql.cli import flags
from roughsql.cli.commands import Purpose, command
from roughsql.cli.flags import option
from roughsql.cli.printing import PREVIEW_ROWS, Verbatim, Written
from roughsql.common.result import Result
from roughsql.common.text import columns, shown

OWN_COLUMNS, ADDED_COLUMNS = 3, 3  # previewed: the source's first, and the last that scoring adds
VALUE_WIDTH = 20  # characters
PLACES = 3  # of a probability


@command(
    Purpose.EXPLAIN,
    flags.source,
    option(
        "--value",
        multiple=True,
        metavar="VALUE",
        help="The value to explain, or for numbers a comparison such as '>100'. Repeatable.",
    ),
    option("--max-rules", default=10, metavar="N", help="For all values together. Default: 10."),
    flags.names("--keep", help="Columns to try even if they would be set aside."),
    option("--save", metavar="FILE", help="Write the model as JSON, for `roughsql predict`."),
    option("--overwrite", is_flag=True, help="With --connect, replace a file that exists."),
    option("--sql", "dialect", metavar="DIALECT", help="Print the probability as SQL instead."),
    flags.table,
)
def explain(
    source: str,
    value: tuple[str, ...],
    max_rules: int,
    keep: list[str] | None,
    save: str | None,
    overwrite: bool,
    dialect: str | None,
    **options: Any,
) -> Result:
    """The columns and the few rules that go with a decision.

    \b
    Examples:
      roughsql explain loans.csv -d default
      roughsql explain loans.csv -d default --value no --save model.json
      roughsql explain loans.csv -d default --sql postgres
    """
    dialect = dialect and roughsql.dialect_for(dialect)  # a typo fails before the long work
    wanted = list(value) if value[1:] else value[0] if value else None
    with roughsql.table(source, **flags.take(options, flags.table)) as table:
        found = table.explain(value=wanted, max_rules=max_rules, keep=keep or ())
    if save:
        found.save(save, overwrite=overwrite)
    if dialect:
        return Verbatim.of_sql(found.to_sql(dialect), found.notes)
    return Written(found, save) if save else found


@command(
    Purpose.EXPLAIN,
    flags.positional("model"),
    flags.source,
    flags.writing,
    flags.engine,
    flags.connect,
    flags.na,
    flags.layout,
    flags.resources,
)
def predict(model: str, source: str, output: str | None, **options: Any) -> Result:
    """Score rows with a model that `explain --save` or `rules --save` wrote.

    Each row gets the rules that fired, a probability and a prediction. Without --output, the
    first few are shown. Where the rows have the decision, the accuracy is printed too.

    \b
    Examples:
      roughsql predict model.json applicants.csv -o scored.csv
    """
    writing = {name: options.pop(name) for name in ("escape_formulas", "overwrite")}
    options["na"] = options["na"] or None  # so that the training table's holds
    loaded = roughsql.load(model, storage_options=options["storage_options"])
    scored = loaded.predict(source, reasons=True, **options)
    score = scored.score()
    if not output:
        return Previewed(score, scored)
    scored.write(output, **writing)
    return Written(score, output)


@dataclass(frozen=True, repr=False)
class Previewed(Result):
    """A score, under the first columns and the predictions of a few rows."""

    score: Result
    scored: "roughsql.Relation"

    def lines(self) -> Iterable[str]:
        names = self.scored.columns
        chosen = [
            n for n in range(len(names)) if n < OWN_COLUMNS or n >= len(names) - ADDED_COLUMNS
        ]
        header, *rows = (
            [_short(row[n]) for n in chosen] for row in (names, *self.scored.first(PREVIEW_ROWS))
        )
        yield from columns(header, rows, "<" * len(chosen))
        yield ""
        yield from self.score.lines()
        yield "To keep every row, pass --output FILE."

    def to_dict(self) -> dict[str, Any]:
        return self.score.to_dict()


def _short(value: object) -> str:
    return shown(round(value, PLACES) if isinstance(value, float) else value, VALUE_WIDTH)
