"""Commands about the core and reducts."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from roughsql.cli.commands import Purpose, on_table
from roughsql.cli.flags import beta, names, option, preserve, timeout
from roughsql.common.options import HEURISTICS, MAX_REDUCTS

if TYPE_CHECKING:
    from roughsql import Table
    from roughsql.common.result import Result

keep = names("--keep", absent=(), help="Attributes to force in.")
heuristic = option("--heuristic", metavar="NAME", help=f"One of {', '.join(HEURISTICS)}.")


@on_table(Purpose.EXACT, beta, preserve)
def analyze(table: Table, **options: Any) -> Result:
    """γ, the core and a reduct; or an explanation, where those say little.

    \b
    Example:
      roughsql analyze loans.csv -d default --exclude id
    """
    return table.analyze(**options)


@on_table(Purpose.EXACT, beta, preserve, needs_decision=False)
def core(table: Table, **options: Any) -> Result:
    """The attributes that no reduct can do without.

    With no --decision, those that every key holds.

    \b
    Example:
      roughsql core loans.csv -d default --exclude id --beta 0.8
    """
    return table.core(**options)


@on_table(
    Purpose.EXACT,
    beta,
    preserve,
    heuristic,
    option("--shortest", is_flag=True, help="Find a shortest reduct, and prove it so."),
    option("--epsilon", metavar="E|auto", help="For noisy data: the share that may be lost."),
    keep,
    timeout,
    option(
        "--measure-steps/--no-measure-steps",
        default=None,
        help="Give γ after each step, at a pass each. Default: up to 100,000 rows.",
    ),
    needs_decision=False,
)
def reduct(table: Table, **options: Any) -> Result:
    """A minimal set of attributes that determines the decision as all do.

    With no --decision, that is a key.

    \b
    Examples:
      roughsql reduct loans.csv -d default --exclude id --shortest
      roughsql reduct events.parquet -d churned --epsilon auto
    """
    return table.reduct(**options)


@on_table(
    Purpose.EXACT,
    beta,
    preserve,
    option("--limit", type=int, metavar="N", help=f"Stop at so many. Default: {MAX_REDUCTS:,}."),
    option("--ties", is_flag=True, help="Only those that the greedy loop's ties lead to."),
    heuristic,
    keep,
    timeout,
    needs_decision=False,
)
def reducts(table: Table, **options: Any) -> Result:
    """All reducts.

    With no --decision, those are the keys.

    \b
    Example:
      roughsql reducts loans.csv -d default --exclude id --limit 100 --json
    """
    return table.reducts(**options)


@on_table(Purpose.EXACT, beta, names("--of", help="Score only these, each and as one set."))
def significance(table: Table, of: list[str] | None, beta: str) -> Result:
    """What each attribute is worth, alone and among the others.

    \b
    Example:
      roughsql significance loans.csv -d default --exclude id --of income,history
    """
    return table.significance(of, beta=beta)
