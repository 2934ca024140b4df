"""Keeps the tracked reduct a reduct.

For each attribute of the reduct outside the core, `proofs` holds two granules that only it tells
apart there. While those exist and the reduct preserves, no search is needed.
"""

from collections.abc import Collection

from sqlglot import exp

from roughsql.backends.duckdb.engine import DuckDB
from roughsql.search import heuristics, reduct
from roughsql.search.greedy import complete
from roughsql.search.label_judge import LabelJudge
from roughsql.search.universe import Universe
from roughsql.theory.chain import Rows
from roughsql.theory.decisions import CODE
from roughsql.theory.labels import Labelling
from roughsql.tracking import statements
from roughsql.tracking.granules import COUNTS, PROOFS, Layout
from roughsql.tracking.model import Settings, Standing
from roughsql.trees import build

CODES = 2**31  # a stored decision's code is an INTEGER, so it is below this


def repaired(
    engine: DuckDB, settings: Settings, now: Standing, *, preserves: bool
) -> tuple[list[int], bool]:
    """A reduct near to the old one, and whether that was broken. `preserves` says it was not."""
    if not now.rows:  # every proof has gone with its granules
        return [], False
    proven = {a for (a,) in engine.rows(build.select("attribute", source=PROOFS))}
    needed = proven.union(now.core)
    if preserves and needed.issuperset(now.reduct):
        return now.reduct, False

    layout = Layout(settings.width)
    rows = Rows(COUNTS, layout.attributes, (CODE,), weight="n", codes=CODES)
    universe = Universe(engine, rows, now.rows, 0, int, now.stored)
    judge = LabelJudge(universe, Labelling("lower", settings.beta))
    broken = not (preserves or judge.preserves(now.reduct))
    if not broken:
        found = reduct.prune(judge, now.reduct, needed)
    else:
        # The proofs lapse, since the attributes that are added may tell their granules apart.
        engine.execute(statements.delete(PROOFS))
        needed = set(now.core)
        if now.reduct:
            start = sorted(needed.union(now.reduct))
            found = reduct.prune(judge, complete(judge, start, heuristics.gini), needed)
        else:
            found = reduct.reduct(judge, now.core)
    for a in set(found) - needed:
        engine.execute(statements.insert(PROOFS, _proof(judge, found, a)))
    if (found := sorted(found)) != now.reduct:
        engine.execute(statements.update(COUNTS, reduct_key=layout.fingerprint(found)))
    return found, broken


def _proof(judge: LabelJudge, attributes: Collection[int], a: int) -> exp.Query:
    pair = judge.witness(set(attributes) - {a})
    assert pair is not None
    granules = (statements.listed([*g.values, g.label]) for g in pair)
    return statements.constants(a, statements.each(granules))
