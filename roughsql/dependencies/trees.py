"""The queries behind keys and dependencies. NULL is a value like any other in all of them."""

from collections.abc import Sequence

from sqlglot import exp

from roughsql.theory import conflicts, fingerprints, violations
from roughsql.theory.chain import Rows
from roughsql.trees.build import (
    Node,
    bigint,
    case,
    cast,
    coalesce,
    count,
    fingerprint,
    fold,
    join,
    least,
    most,
    named,
    node,
    op,
    over,
    ratio,
    relation,
    select,
    total,
    total_if,
)

SALT = "salt"  # the fingerprint of a whole row
FIELD_BITS, FIELDS_A_WORD = 10, 6  # of a signature, whose words must fit a BIGINT


def granules(rows: Rows) -> exp.Select:
    """A row for each granule: its values, and its `n` rows."""
    names = rows.attributes
    return select(*names, named(rows.size(), "n"), source=rows.source, group=names)


def salted(source: str | Node, attributes: Sequence[str], *more: str) -> exp.Select:
    return select(*attributes, *more, named(fingerprint(attributes), SALT), source=source)


def signed(source: str | Node, attributes: Sequence[str], *more: str) -> exp.Select:
    """As `salted`, with a *signature*: a few bits of each value's fingerprint, packed in words."""
    fields: dict[str, list[Node]] = {}
    for a, name in enumerate(attributes):
        word, bits = signature_field(a)
        fields.setdefault(word, []).append(bigint(op(exp.BitwiseAnd, fingerprint([name]), bits)))
    words = (named(fold(exp.Add, parts), word) for word, parts in fields.items())
    step = select(*attributes, *more, *words, source=source)
    return select(*attributes, *more, *fields, named(fingerprint(list(fields)), SALT), source=step)


def signature_field(a: int) -> tuple[str, int]:
    """The word of a signature that holds an attribute, and the mask of its bits."""
    word, place = divmod(a, FIELDS_A_WORD)
    return f"signature_{word}", (2**FIELD_BITS - 1) << place * FIELD_BITS


def nulls(rows: Rows) -> exp.Select:
    """One row: for each attribute, how many stored rows have no value."""
    items = (named(op(exp.Sub, count(), count(name)), name) for name in rows.attributes)
    return select(*items, source=rows.source)


def classmates(
    source: str, columns: Sequence[str], probed: Sequence[str], stride: int
) -> exp.Select:
    """For each `probed` attribute, about one of its classes in `stride`, whole."""
    chosen = [op(exp.EQ, op(exp.Mod, fingerprint([name]), stride), 0) for name in probed]
    return select(*columns, source=source, where=fold(exp.Or, chosen))


def for_working_set(rows: Rows, limit: int) -> exp.Select:
    """So many granules, whatever the row order, in the form that a working set takes."""
    hashed = salted(granules(rows), rows.attributes, "n")
    items = named("n", "size"), *(named(0, name) for name in conflicts.GRANULE[1:])
    return select(*rows.attributes, *items, source=hashed, order=[SALT], limit=limit)


def crowding(shared: str) -> exp.Select:
    """One row: how many `fingerprints.shared` there are, their rows, and their pairs of rows."""
    pairs = exp.Sum(this=op(exp.Mul, ratio("n", 2), op(exp.Sub, "n", 1)))
    items = count(), coalesce(total("n"), 0), coalesce(pairs, 0)
    return select(*map(named, items, ("classes", "n", "pairs")), source=shared)


def residue(
    source: str, everything: Sequence[str], attributes: Sequence[str], shared: str
) -> exp.Select:
    """The rows of a `salted` source whose fingerprint is `shared`, and that fingerprint."""
    members = fingerprints.members(source, [*everything, SALT], attributes, shared)
    return fingerprints.fingerprinted(members, attributes, *everything, SALT)


def differences(residue: str, everything: Sequence[str], *, unique_salt: bool) -> exp.Select:
    """The difference sets of all pairs in a `residue` with one fingerprint, as flags.

    Values are compared, so a pair that only shares a fingerprint still gives its true set.
    """
    others = [named(name, f"{name}_other") for name in (*everything, "fingerprint", SALT)]
    other = relation(select(*others, source=residue), "others")
    # Each pair is needed once. Where two rows may share a salt, ties must stay in.
    once = op(exp.LT if unique_salt else exp.LTE, SALT, f"{SALT}_other")
    flags = {f"{name}_differs": op(exp.NullSafeNEQ, name, f"{name}_other") for name in everything}
    pairs = select(
        *map(named, flags.values(), flags),
        source=residue,
        joins=[join(other, op(exp.EQ, "fingerprint", "fingerprint_other"))],
        where=once,
    )
    return select(*flags, source=pairs, group=list(flags))


def violated(source: str, left: Sequence[str], right: Sequence[str], limit: int) -> exp.Select:
    """The fingerprints of so many classes of `left` that hold two values of `right`."""
    tallies = select(*left, *right, source=source, group=[*left, *right])
    classes = select(*left, named(count(), "n"), source=tallies, group=left)
    mixed = select(*left, "n", source=classes, where=op(exp.GT, "n", 1))
    hashed = named(fingerprint(left) if left else node(0), "fingerprint")
    return select(
        "fingerprint", source=select(hashed, "n", source=mixed), order=["fingerprint"], limit=limit
    )


def witnesses(rows: Rows, left: Sequence[str], right: Sequence[str], limit: int) -> exp.Select:
    """Granules that agree on `left` with one that differs in `right`; some, if there are any."""
    label = named(bigint(over(exp.DenseRank(), order=right)), "label")
    rest = named("n", "size"), label, named(0, "low"), named(0, "high")
    labelled = select(*rows.attributes, *rest, source=granules(rows))
    return conflicts.counterexamples(labelled, rows.attributes, left, limit)


def by_salt(source: str, stride: int) -> exp.Select:
    """About one row in `stride`."""
    return select(source=source, where=op(exp.EQ, op(exp.Mod, SALT, stride), 0))


def mixed_pieces(
    source: str, left: Sequence[str], rights: Sequence[int], pieces: int, stride: int = 1
) -> exp.Select:
    """One row: for each of `rights`, a lower bound on the rows that violate `left` → it.

    One class of the `signed` source in `stride` is read, and cut into so many `pieces` by salt.
    A piece's least and greatest signature are those of two rows. Where they differ, one of the two
    violates. Fingerprints that collide only lower the bound.
    """
    words = sorted({signature_field(a)[0] for a in rights})
    piece = named(op(exp.Mod, SALT, pieces), "piece")
    where = op(exp.EQ, op(exp.Mod, fingerprint(left), stride), 0) if stride > 1 else None
    part = select(*left, *words, "n", piece, source=source, where=where)
    classes = select(
        *(named(least(word), f"{word}_low") for word in words),
        *(named(most(word), f"{word}_high") for word in words),
        named(least("n"), "lightest"),
        source=part,
        group=[*left, "piece"],
    )

    def bound(a: int) -> Node:
        word, bits = signature_field(a)
        low, high = (op(exp.BitwiseAnd, f"{word}_{end}", bits) for end in ("low", "high"))
        return named(coalesce(total_if(op(exp.NEQ, low, high), "lightest"), 0), f"n_{a}")

    mixed = fold(exp.Or, [op(exp.NEQ, f"{word}_low", f"{word}_high") for word in words])
    return select(*map(bound, rights), source=classes, where=mixed)


def distinct_fingerprints(source: str, attributes: Sequence[str]) -> exp.Select:
    return select(
        "fingerprint", source=fingerprints.fingerprinted(source, attributes), group=["fingerprint"]
    )


def fit(rows: Rows, left: Sequence[str], right: str) -> exp.Select:
    """One row: the classes of `left`, the violating rows, and the impurity n × (1 − p(X, a))."""
    tallies = select(*left, named(rows.size(), "m"), source=rows.source, group=[*left, right])
    squares = exp.Sum(this=op(exp.Mul, cast("m", exp.DType.DOUBLE), "m"))
    sizes = named(total("m"), "size"), named(most("m"), "majority"), named(squares, "squares")
    impurity = case((op(exp.LT, "majority", "size"), op(exp.Sub, "size", ratio("squares", "size"))))
    return select(
        named(count(), "classes"),
        named(total(violations.violating("size", "majority")), "violating"),
        named(exp.Sum(this=impurity), "impurity"),
        source=select(*sizes, source=tallies, group=left),
    )
