"""The first filling of the working set: every granule if they fit, or else a sample of them."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from sqlglot import exp

from roughsql.common.progress import progress
from roughsql.search import tuning
from roughsql.search.proof import Proof, Residue
from roughsql.search.universe import Universe
from roughsql.search.working_set import WorkingSet
from roughsql.theory import fingerprints
from roughsql.trees.build import Node, as_text, bigint, coalesce, fold, op, select, total


class Sample(NamedTuple):
    table: Residue  # the table, as passes should read it
    stride: int  # the working set holds one granule in so many
    capacity: int  # how many granules one query may bring into Python


def capacity(proof: Proof, text: Collection[int]) -> int:
    """How many granules one query may bring into Python. `fill` takes all of a table so small.

    For a larger table it may be fewer still, once the sample shows how long the `text` is.
    """
    universe = proof.universe
    fitting = min(tuning.CAPACITY, tuning.CAPACITY_VALUES // len(universe.everything))
    return _fitting(universe, proof.table, text, max(tuning.LEAST_CAPACITY, fitting))


def fill(proof: Proof, text: Collection[int] = ()) -> Sample:
    """Start the working set. The `text` attributes may be long.

    The sample is chosen by a hash of each granule's values, so it does not depend on the row order
    or the threads.
    """
    universe, table = proof.universe, proof.table
    progress.info("Sampling %s rows", f"{universe.size:,}")
    most = capacity(proof, text)
    if table.size <= most:
        proof.take_all(table)
        return Sample(table, 1, most)

    # A table of few granules will be stored as granules anyway, and is quicker to sample then.
    granules = proof.store(table) if universe.is_repetitive(universe.everything) else None
    stride = -(-table.size // (most // tuning.SAMPLE_PART))
    stride, most = _take_sample(proof, granules or table, text, stride, most)
    if not _worth_storing(proof.seen, stride, table.size, most):
        if granules:
            proof.engine.drop(granules.relation)
        return Sample(table, stride, most)

    granules = granules or proof.store(table)
    most = _fitting(universe, granules, text, most)
    if granules.size > most:
        return Sample(granules, stride, most)
    proof.seen = WorkingSet(proof.seen.width)
    proof.take_all(granules)
    return Sample(granules, 1, most)


def _fitting(universe: Universe, table: Residue, text: Collection[int], most: int) -> int:
    """`most`, or fewer if that would take all of `table`, and its text is too long for that."""
    if not text or table.size > most:
        return most
    query = select(total(_characters(universe.names(text))), source=table.relation)
    [(characters,)] = universe.engine.rows_once(query)
    fitting: int = tuning.CAPACITY_CHARACTERS * table.size // (characters + 1)
    return max(tuning.LEAST_CAPACITY, min(most, fitting))


def _take_sample(
    proof: Proof, base: Residue, text: Collection[int], stride: int, most: int
) -> tuple[int, int]:
    """Fetch one granule in `stride`, but fewer of those with long text.

    Each granule has an equal allowance of the characters that may be fetched. One whose text
    takes k allowances is k times less likely to be chosen.
    Returns the stride that this came to, and the capacity that suits the table's text.
    """
    universe, columns, seen = proof.universe, proof.columns(base), proof.seen
    allowance = max(1, tuning.CAPACITY_CHARACTERS // most)
    part = fingerprints.sample(base.relation, columns, universe.rows.attributes, stride)
    if text:
        full = bigint(op(exp.IntDiv, _characters(universe.names(text)), allowance))
        rarer = op(exp.Mul, op(exp.Add, full, 1), stride)
        part = fingerprints.sample(part, columns, universe.rows.attributes, rarer)
    seen.add(proof.engine.arrays(proof.granules(base, part).limit(most, copy=False)))
    if not len(seen):
        return stride, most
    characters = np.zeros(len(seen))
    for a in text:
        characters += np.array([len(str(v)) for v in seen.dictionaries[a].values])[seen.codes[a]]
    k = characters // allowance + 1
    # Each sampled granule stands for k times as many of the table, so it has that weight.
    fitting = round(most / np.average(k, weights=k))
    return round(stride * k.mean()), max(tuning.LEAST_CAPACITY, fitting)


def _characters(text: list[str]) -> Node:
    return fold(exp.Add, [coalesce(bigint(exp.Length(this=as_text(name))), 0) for name in text])


def _worth_storing(sample: WorkingSet, stride: int, rows: int, capacity: int) -> bool:
    """With few granules, or many inconsistent ones, labelling once beats doing so in each pass."""
    low, high = sample.decisions
    few = len(sample) * stride <= max(capacity, rows // tuning.FEW_GRANULES_PART)
    inconsistent = sample.sizes[low != high].sum()
    return few or bool(inconsistent * tuning.INCONSISTENT_PART > sample.sizes.sum())
