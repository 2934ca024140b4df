"""The command that finds rules, and applies them."""

from pathlib import PurePath
from typing import Any

import roughsql
from roughsql.cli import flags
from roughsql.cli.commands import Purpose, command
from roughsql.cli.flags import option
from roughsql.cli.printing import Verbatim, Written
from roughsql.common.result import Result
from roughsql.common.urls import public
from roughsql.errors import OptionError


@command(
    Purpose.EXACT,
    flags.source,
    flags.beta,
    option("--majority", is_flag=True, help="Give every class its commonest decision."),
    option("--min-support", default=1, metavar="N", help="Leave out rules with fewer rows."),
    option("--epsilon", metavar="E|auto", help="For noisy data: use an approximate reduct."),
    option("--reduce/--no-reduce", default=True, help="Use a reduct of the attributes, or all."),
    option("--all", "every", is_flag=True, help="Print every rule, not only the first 100."),
    option("--all-minimal", "all", is_flag=True, help="Find every minimal rule of a small table."),
    option("--possible", is_flag=True, help="Add rules for the boundary."),
    option("--sql", "dialect", metavar="DIALECT", help="Print one CASE expression instead."),
    option("--predict", metavar="SOURCE", help="Score these rows, and write them to --output."),
    option("--save", metavar="FILE", help="Write the rules as JSON, for `roughsql predict`."),
    flags.writing,
    flags.table,
)
def rules(
    source: str,
    epsilon: str | None,
    reduce: bool,
    every: bool,
    dialect: str | None,
    predict: str | None,
    save: str | None,
    output: str | None,
    **options: Any,
) -> Result:
    """Exact IF … THEN rules: to read, as SQL, or applied to new rows.

    \b
    Examples:
      roughsql rules loans.csv -d default --exclude id --beta 0.9 --min-support 20
      roughsql rules loans.csv -d default --exclude id --sql postgres
      roughsql rules loans.csv -d default --exclude id --predict new.csv -o scored.csv
    """
    if bool(predict) != bool(output):
        raise OptionError("--predict names the rows to score and --output the file: give both.")
    if epsilon and not reduce:
        raise OptionError("--epsilon chooses a reduct, so it does not go with --no-reduce.")
    dialect = dialect and roughsql.dialect_for(dialect)  # a typo fails before the long work
    writing = {name: options.pop(name) for name in ("escape_formulas", "overwrite")}
    opening = flags.take(options, flags.table)
    with roughsql.table(source, **opening) as table:
        attributes = None if reduce else table.attributes
        if epsilon:
            attributes = table.reduct(epsilon=epsilon, measure_steps=False).attributes
        found = table.rules(attributes, **options)
    if save:
        found.save(save, overwrite=writing["overwrite"])
    if predict and output:
        # Flags that describe a file's layout hold for the scored file too, if it is of one format.
        alike = PurePath(public(source)).suffix.lower() == PurePath(public(predict)).suffix.lower()
        where = flags.engine, flags.connect, flags.na, flags.resources
        reading = flags.take(opening, *where, flags.layout if alike else ())
        reading.pop("version", None)  # that is the training table's
        found.predict(predict, **reading).write(output, **writing)
    if dialect:
        return Verbatim.of_sql(found.to_sql(dialect), found.notes)
    result = Written(found, written) if (written := output or save) else found
    return Verbatim(found.to_text(), result.to_dict, found.notes) if every else result
