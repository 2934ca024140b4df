"""Tables of many columns take other ways through the engines, to the same answers."""

import random

import oracle
import polars as pl
from conftest import after_each_query

import roughsql
from roughsql.binning import survey
from roughsql.binning.ordering import orderings
from roughsql.columns.notation.base import PLACEHOLDERS
from roughsql.search import reduct as searches
from roughsql.search.hitting_sets import Hypergraph, mask, members

DAYS = range(1, 25)
SPELLED = {
    "dollars": [f"${1000 * n:,}.00" for n in DAYS],
    "cents": ["NA", None, *(f"${n}.50" for n in DAYS[2:])],
    "day first": [f"{n}/3/2024" for n in DAYS],
    "month first": [f"03/{n:02}/2024" for n in DAYS],
    "either": [f"{n % 12 + 1}/3/2024" for n in DAYS],
    "slip": ["soon", *(f"${n}" for n in DAYS[1:])],
    "other slip": ["later", *(f"${n}" for n in DAYS[1:])],
    "weights": [f"{n} kg" for n in DAYS],
    "words": ["a", "b"] * 12,
}


def test_columns_that_are_surveyed_together_keep_their_own_findings(engine):
    with engine.table(pl.DataFrame(SPELLED | {"d": 0})) as table, table._handle.call() as data:
        found = {
            c.name: o for c, o in orderings(data.source, data.attributes, PLACEHOLDERS).items()
        }
    assert list(found) == [name for name in SPELLED if name != "words"]
    assert (found["dollars"].values, found["dollars"].notation.marks) == (24, (".", ","))
    assert (found["cents"].values, found["cents"].notation.marks) == (22, (".", "NA"))
    assert found["day first"].notation.layout == "d/m/Y"
    assert found["month first"].notation.layout == "m/d/Y"
    assert "is ambiguous: '1/3/2024'" in found["either"].problem
    assert "holds 'soon'" in found["slip"].problem
    assert "holds 'later'" in found["other slip"].problem
    assert "such as '1 kg'" in found["weights"].problem


def test_a_survey_finds_the_same_in_batches_of_any_size(embedded, monkeypatch):
    found = []
    with embedded.table(pl.DataFrame(SPELLED | {"d": 0})) as table, table._handle.call() as data:
        for values in (1, 3 * len(DAYS), 1000):
            monkeypatch.setattr(survey, "STACKED_VALUES", values)
            found.append(orderings(data.source, data.attributes, PLACEHOLDERS))
    assert found[0] == found[1] == found[2]


def test_more_spelled_columns_take_no_more_queries(embedded):
    counts = []
    for copies in (2, 10):
        columns = {f"{name} {n}": values for name, values in SPELLED.items() for n in range(copies)}
        queries = []
        frame = pl.DataFrame(columns | {"d": [0, 1] * 12})
        with embedded.table(frame) as table, after_each_query(queries.append):
            table.explain()
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_classes_of_hundreds_of_columns_from_text(embedded, tmp_path):
    draw = random.Random(0)
    originals = [[draw.choice([1, 2, None]) for _ in range(320)] for _ in range(6)]
    rows = [(*draw.choice(originals)[:-1], draw.choice("ab"), draw.randrange(2)) for _ in range(30)]
    path = tmp_path / "wide.csv"
    pl.DataFrame(rows, [*(f"a{n}" for n in range(320)), "d"], orient="row").write_csv(path)
    with roughsql.table(path, "d", engine=embedded.name, memory_limit="1GB") as table:
        summary = table.summary()
    assert summary.classes == len(oracle.partition(rows, range(320)))
    assert summary.positive == len(oracle.positive(rows, range(320)))


def test_the_core_is_the_same_when_sought_within_a_preserving_set(embedded, monkeypatch):
    monkeypatch.setattr(searches, "MANY_ATTRIBUTES", 0)
    names, sizes = [f"a{n}" for n in range(7)], set()
    for seed in range(6):
        draw = random.Random(seed)
        rows = [tuple(draw.randrange(2) for _ in range(8)) for _ in range(16)]
        with embedded.table(pl.DataFrame(rows, [*names, "d"], orient="row")) as table:
            found = table.core().attributes
        assert set(found) == {names[a] for a in oracle.core(rows)}
        sizes.add(len(found))
    assert len(sizes) > 1


def test_many_long_difference_sets_are_indexed_as_few_are():
    draw = random.Random(0)
    sets = [set(draw.sample(range(203), draw.randrange(1, 200))) for _ in range(150)]
    graph = Hypergraph(203, map(mask, sets[:3]))
    graph.extend(map(mask, sets[3:]))
    listed = [set(members(edge)) for edge in graph.edges]
    assert sorted(map(sorted, listed)) == sorted(map(sorted, sets))
    for a, edges in enumerate(graph.hit_by):
        assert members(edges) == [n for n, own in enumerate(listed) if a in own]
