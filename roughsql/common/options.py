"""Checks of what users pass, with messages that say why something cannot be."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Literal, TypeAlias

from roughsql.common.arguments import argument
from roughsql.errors import OptionError, unknown

Number: TypeAlias = float | str | Decimal | Fraction
Names: TypeAlias = str | Iterable[str]
Decision: TypeAlias = str | tuple[str, ...]  # a column's name; a tuple for several, or none

MISSING = ("value", "drop", "any")
MONOTONE = ("lower", "upper", "generalized", "distribution")
PRESERVE = (*MONOTONE, "positive", "quality")
HEURISTICS = ("gini", "entropy", "pairs", "positive", "classification")

OPERATIONS = (
    *("summary", "partition", "positive", "conflicts", "regions", "violations"),
    *("lower", "upper", "boundary", "negative", "approximation", "core", "check"),
)

TIMEOUT = 60.0  # seconds, for the searches that are exponential at worst
MAX_REDUCTS = 1_000_000
MAX_DENOMINATOR = 10**9  # keeps the integer comparisons within 64 bits
# No option needs more, and a Fraction of such as 1e999999999 would take minutes to build.
LONGEST_NUMBER, LARGEST_NUMBER = 40, 1e18  # characters, and size
FLOAT_ROUNDING = 1e-15  # a float that is this near to a short fraction stands for it


def exact(number: Number, what: str) -> Fraction:
    """The number as it was typed: 0.7 is 7/10, and the float 2/3 is 2/3."""
    try:
        if (
            len(typed := str(number)) > LONGEST_NUMBER
            or abs(float(typed.partition("/")[0])) > LARGEST_NUMBER
        ):
            raise ValueError
        value = Fraction(typed) if float(typed.partition("/")[0]) else Fraction(0)
    except (ValueError, ZeroDivisionError):
        raise OptionError(f"{what} must be a number such as 0.8 or 2/3, not {number!r}.") from None
    near = value.limit_denominator(MAX_DENOMINATOR)
    if abs(near - value) > FLOAT_ROUNDING:
        raise OptionError(f"{what} takes at most 9 decimal places, not {number}.")
    return near


def precision(beta: Number) -> Fraction:
    value = exact(beta, argument("beta"))
    if not Fraction(1, 2) < value <= 1:
        raise OptionError(f"{argument('beta')} must be above 0.5 and at most 1, not {beta}.")
    return value


def share(number: Number, what: str) -> Fraction:
    value = exact(number, argument(what))
    if not 0 <= value <= 1:
        raise OptionError(f"{argument(what)} must be between 0 and 1, not {number}.")
    return value


def whole_number(number: object, what: str, least: int = 1) -> int:
    if isinstance(number, bool) or not hasattr(number, "__index__") or number.__index__() < least:
        raise OptionError(
            f"{argument(what)} must be a whole number from {least} up, not {number!r}."
        )
    return int(number.__index__())


def seconds(timeout: object) -> float:
    if not (isinstance(timeout, int | float) and timeout > 0):
        raise OptionError(
            f"{argument('timeout')} must be a number of seconds above 0, not {timeout!r}."
        )
    return timeout


def strings(given: Names | None) -> tuple[str, ...]:
    """Column names. A lone string is one name, and a core or a reduct stands for its own."""
    given = getattr(given, "attributes", () if given is None else given)
    if not isinstance(given, Iterable):
        raise OptionError(f"Expected a name or a list of names, not {given!r}.")
    return (given,) if isinstance(given, str) else tuple(map(str, given))


@dataclass(frozen=True)
class Roles:
    """Which columns play which part, by name."""

    decisions: tuple[str, ...]
    attributes: tuple[str, ...] | None  # None for all the others
    exclude: tuple[str, ...]
    weight: str | None

    @classmethod
    def of(
        cls,
        decision: Names | None,
        attributes: Names | None,
        exclude: Names,
        weight: str | None = None,
    ) -> "Roles":
        several = decision is None or isinstance(decision, Iterable)
        return cls(
            strings(decision) if several else (str(decision),),  # pandas may number its columns
            None if attributes is None else strings(attributes),
            strings(exclude),
            None if weight is None else str(weight),
        )

    @property
    def names(self) -> tuple[str, ...]:
        weight = () if self.weight is None else (self.weight,)
        return (*self.decisions, *(self.attributes or ()), *self.exclude, *weight)


def drops_incomplete(missing: str) -> bool:
    if missing not in MISSING:
        raise unknown("way to treat missing values", missing, MISSING)
    return missing == "drop"


@dataclass(frozen=True)
class Goal:
    """What a reduct must keep."""

    preserve: str
    beta: Fraction

    @classmethod
    def of(cls, preserve: str, beta: Number) -> "Goal":
        if preserve not in PRESERVE:
            raise unknown("kind to preserve", preserve, PRESERVE)
        return cls(preserve, precision(beta))

    @property
    def monotone(self) -> bool:
        return self.preserve in MONOTONE or self.beta == 1

    @property
    def label(self) -> str:
        """The kind of label that expresses a monotone goal."""
        return self.preserve if self.preserve in MONOTONE else "lower"

    def require_monotone(self, consequence: str) -> None:
        if not self.monotone:
            raise OptionError(
                f"At β < 1, {argument('preserve', self.preserve)} is not monotone: a set can pass "
                f"where a superset fails. So {consequence}. {argument('preserve', 'lower')} is the "
                "nearest kind that is."
            )


@dataclass(frozen=True)
class Search:
    """How to look for reducts."""

    goal: Goal
    heuristic: str | None = None
    shortest: bool = False
    epsilon: Fraction | Literal["auto"] | None = None
    timeout: float = TIMEOUT

    def __post_init__(self) -> None:
        if self.heuristic is not None:
            if self.heuristic not in HEURISTICS:
                raise unknown("heuristic", self.heuristic, HEURISTICS)
            self.goal.require_monotone("it is searched by size, and a heuristic has no part")
            if self.shortest:
                raise OptionError(
                    f"{argument('shortest')} is an exact search, so a heuristic has no part in it."
                )
        seconds(self.timeout)
        if self.epsilon is None:
            return
        if self.shortest or self.heuristic:
            raise OptionError(
                f"{argument('epsilon')} has a search of its own, so it does not go with "
                f"{argument('shortest')} or {argument('heuristic')}."
            )
        if self.goal != Goal("lower", Fraction(1)):
            raise OptionError(
                f"{argument('epsilon')} judges a set by its majority votes, not by regions, "
                f"so it does not go with {argument('beta')} or {argument('preserve')}."
            )


def tolerance(epsilon: Number | None) -> Fraction | Literal["auto"] | None:
    """ε, or None for an exact reduct."""
    if epsilon is None:
        return None
    if epsilon == "auto":
        return "auto"
    value = exact(epsilon, f"{argument('epsilon')}, unless it is 'auto',")
    if not 0 <= value < 1:
        raise OptionError(
            f"{argument('epsilon')} must be 'auto', or from 0 to below 1, not {epsilon}."
        )
    return value
