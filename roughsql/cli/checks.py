"""The command for pipelines: one check from its flags, or many from a file."""

from collections.abc import Iterable
from typing import Any

import click
from click.core import ParameterSource

import roughsql
from roughsql.cli import flags
from roughsql.cli.commands import Purpose, command
from roughsql.cli.flags import names, option
from roughsql.common.arguments import argument
from roughsql.common.result import Result
from roughsql.common.source_options import SourceOptions
from roughsql.errors import OptionError

_of_one = flags.together(
    flags.beta,
    option("--min-gamma", metavar="G", help="The least γ that passes. Default: 1."),
    names("--reduct", help="Check instead that these attributes are a reduct."),
    flags.preserve,
    flags.timeout,
)
_of_a_file = flags.together(
    option("--only", multiple=True, metavar="NAME", help="Just this source of it. Repeatable."),
    option("--examples", default=3, metavar="N", help="Groups for each failure. Default: 3."),
    option("--junit", metavar="FILE", help="Write the outcome as JUnit XML too."),
    option("--dbt", metavar="FOLDER", help="Write the checks as dbt tests, and run none."),
    option("--dialect", metavar="NAME", help="Of the dbt tests. Default: the engine's."),
)


@command(
    Purpose.DEPENDENCIES,
    flags.positional("source", required=False),
    option("--config", metavar="FILE", help="A file of checks, from `dependencies --save`."),
    _of_a_file,
    _of_one,
    flags.any_table,
)
def check(source: str | None, config: str | None, **options: Any) -> Result:
    """A test for pipelines: exits 0 on a pass, 1 on a fail, 2 on an error.

    It runs one check on --decision, or all those in --config. SOURCE then replaces the file's.

    \b
    Examples:
      roughsql check --config checks.toml --junit checks.xml
      roughsql check loans.csv -d default --exclude id --min-gamma 0.95
      roughsql check loans.csv -d default --exclude id --reduct income,history,term
    """
    if config is not None:
        reading = SourceOptions.__annotations__
        others = [flag for flag in (*_of_one, *flags.any_table) if flag.name not in reading]
        _refuse(others, "does not go with --config: the file says what to check.")
        kept = {name: value for name, value in options.items() if name in reading}
        return _from_file(config, source, **flags.take(options, _of_a_file), **kept)
    if source is not None and source.lower().endswith(".toml") and not options["decision"]:
        raise OptionError(f"A file of checks goes after --config: {argument('config', source)}.")
    _refuse(_of_a_file, "needs --config.")
    if source is None or not options["decision"]:
        raise click.UsageError(
            "Give SOURCE and --decision, or --config.", click.get_current_context()
        )
    with roughsql.table(source, **flags.take(options, flags.any_table)) as table:
        return _from_flags(table, **flags.take(options, _of_one))


def _from_file(
    config: str,
    source: str | None,
    examples: int,
    junit: str | None,
    dbt: str | None,
    dialect: str | None,
    **options: Any,
) -> Result:
    if dbt is not None:
        if junit:
            raise OptionError("--dbt runs no check, so there is no outcome for --junit.")
        return roughsql.dbt_tests(config, dbt, source, dialect=dialect, **options)
    if dialect:
        raise OptionError("--dialect is that of the dbt tests, so it needs --dbt.")
    outcomes = roughsql.check(config, source, examples=examples, **options)
    if junit:
        outcomes.write_junit(junit)
    return outcomes


def _from_flags(
    table: "roughsql.Table",
    beta: str,
    min_gamma: str | None,
    reduct: list[str] | None,
    **options: Any,
) -> Result:
    if reduct is None:
        if options["preserve"] != "lower":
            raise OptionError("--preserve says what a reduct keeps, so it needs --reduct.")
        return table.check(min_gamma=min_gamma or 1, beta=beta)
    if min_gamma is not None:
        raise OptionError("--min-gamma and --reduct are two checks. Run them one at a time.")
    return table.is_reduct(reduct, beta=beta, **options)


def _refuse(unwanted: Iterable[click.Parameter], reason: str) -> None:
    context = click.get_current_context()
    for flag in unwanted:
        if context.get_parameter_source(str(flag.name)) == ParameterSource.COMMANDLINE:
            raise OptionError(f"{flag.opts[-1]} {reason}")
