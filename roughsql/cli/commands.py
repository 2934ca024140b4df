"""How a function becomes a command, and where `--help` lists it."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Callable
from enum import Enum
from typing import TYPE_CHECKING, Any

import click

import roughsql
from roughsql.cli import flags
from roughsql.cli.flags import Flags
from roughsql.cli.printing import emit, warnings_as_notes
from roughsql.cli.process import CHECK_FAILED
from roughsql.cli.progress import reporting
from roughsql.common.arguments import running

if TYPE_CHECKING:
    from roughsql.common.result import Result

Decorator = Callable[[Callable[..., "Result"]], click.Command]


class Purpose(Enum):
    """The headings of `roughsql --help`, in order."""

    EXPLAIN = "Explain a column"
    DEPENDENCIES = "Keys and dependencies"
    EXACT = "Exact rough sets"
    TAKE_AWAY = "Take away"


# Under their headings these come first, in the order in which a new user needs them.
_FIRST = (
    *("explain", "predict"),
    *("keys", "dependencies", "violations", "check"),
    *("analyze", "core", "reduct", "reducts", "regions", "rules"),
)


class Command(click.Command):
    """Refuses a flag that takes one value and is given two: click would keep only the last."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for flag, times in Counter(given).items():
            if times > 1 and not _repeatable(flag) and not ctx.resilient_parsing:
                name = " or ".join([flag.opts[-1], *flag.secondary_opts])
                raise click.UsageError(f"Give {name} once, not {times} times.", ctx)
        return super().parse_args(ctx, args)


def _repeatable(flag: click.Parameter) -> bool:
    """A plain switch loses nothing by being repeated; one with a --no- form might."""
    switch = isinstance(flag, click.Option) and flag.is_flag and not flag.secondary_opts
    return flag.multiple or switch


def _place(command: click.Command) -> int:
    return _FIRST.index(command.name) if command.name in _FIRST else len(_FIRST)


class Root(click.Group):
    """Lists its commands by purpose."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._listed: dict[Purpose, list[click.Command]] = {purpose: [] for purpose in Purpose}

    def add(self, command: click.Command, purpose: Purpose) -> None:
        self.add_command(command)
        self._listed[purpose].append(command)
        self._listed[purpose].sort(key=_place)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for purpose, commands in self._listed.items():
            if commands:
                with formatter.section(purpose.value):
                    formatter.write_dl(
                        [(f"{c.name:{width}}", c.get_short_help_str(100)) for c in commands]
                    )


@click.group(
    cls=Root, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(package_name="roughsql", prog_name="roughsql")
def root() -> None:
    """Rough-set analysis inside the query engine.

    Explain a column, find keys and broken dependencies, or get exact rough sets. A command's
    SOURCE is a file, glob or folder or, with --connect, a table or a SELECT. Its decision, -d, is
    the column that you ask about.

    \b
    Examples:
      roughsql explain events/ -d churned
      roughsql keys sales.loans --connect postgresql://localhost/bank
      roughsql analyze loans.csv -d default
    """


def command(place: Purpose | click.Group, *own: Flags, epilog: str | None = None) -> Decorator:
    """Make a command of a function that takes the `own` flags by name, and returns a Result.

    `place` is its heading in `--help` or, for a subcommand, its parent. The function's docstring
    is its help. It gets --json and --verbose, and exits 1 if its result has not `passed`.
    """

    def decorate(function: Callable[..., Result]) -> click.Command:
        def run(as_json: bool, verbose: bool, **options: Any) -> int:
            with running(function.__name__):
                with reporting(verbose), warnings_as_notes() as notes:
                    result = function(**options)
                emit(result, notes, as_json)
            return 0 if getattr(result, "passed", True) else CHECK_FAILED

        params = [flag for group in (*own, flags.printing) for flag in group]
        made = Command(
            function.__name__, callback=run, params=params, help=function.__doc__, epilog=epilog
        )
        if isinstance(place, Purpose):
            root.add(made, place)
        else:
            place.add_command(made)
        return made

    return decorate


def on_table(purpose: Purpose, *own: Flags, needs_decision: bool = True) -> Decorator:
    """As `command`, for a function whose first argument is the open Table of SOURCE."""
    opening = flags.table if needs_decision else flags.any_table

    def decorate(function: Callable[..., Result]) -> click.Command:
        @functools.wraps(function)
        def run(source: str, **options: Any) -> Result:
            with roughsql.table(source, **flags.take(options, opening)) as table:
                return function(table, **options)

        return command(purpose, flags.source, *own, opening)(run)

    return decorate
