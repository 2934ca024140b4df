"""The core and every kind of reduct, against exhaustive search."""

import math
import random
from collections import Counter
from fractions import Fraction
from itertools import combinations, product

import numpy as np
import oracle
import polars as pl
import pytest
from conftest import after_each_query
from tables import A, B, C, D, E, F, digits, for_tables, frame, names, positions, tables

from roughsql.common.options import HEURISTICS, MONOTONE
from roughsql.explain.chance import MOSTLY_ALONE
from roughsql.search import enumeration, heuristics, tuning, working_set
from roughsql.search import reduct as searches
from roughsql.search.budget import UNLIMITED
from roughsql.search.hitting_sets import mask
from roughsql.search.judge import Judge
from roughsql.search.partition import Partition


def all_of(found):
    assert found.complete
    assert len(set(found.reducts)) == len(found.reducts)
    return set(map(positions, found.reducts))


def assert_witnessed(rows, found, within, preserve="lower", beta=1):
    """Each pair is two real rows that must be told apart, and only that attribute does."""
    spelled = [str([oracle._value(v) or 0 if v is not None else v for v in row]) for row in rows]
    labels = oracle.kept(rows, oracle.everything(rows), preserve, beta)
    assert set(found.witnesses) == set(found.attributes)
    for attribute, pair in found.witnesses.items():
        first, second = (
            spelled.index(
                str([oracle._value(v) or 0 if v is not None else v for v in row.values()])
            )
            for row in pair
        )
        assert labels[first] != labels[second]
        classes = oracle.partition(rows, within - positions([attribute]))
        assert any(first in members and second in members for members in classes)


def check_core_and_reduct(engine, rows, beta, preserve="lower"):
    with engine.table(frame(rows)) as table:
        core = table.core(beta=beta, preserve=preserve)
        reduct = table.reduct(beta=beta, preserve=preserve)
    chosen = positions(reduct.attributes)
    assert positions(core.attributes) == oracle.core(rows, preserve, beta)
    assert chosen in oracle.reducts(rows, preserve, beta)
    assert reduct.gamma == len(oracle.positive(rows, chosen, beta)) / len(rows)
    assert_witnessed(rows, core, set(oracle.everything(rows)), preserve, beta)
    assert_witnessed(rows, reduct, chosen, preserve, beta)
    order = [step.attribute for step in reduct.steps]
    assert sorted(order) == list(reduct.attributes)
    for n, step in enumerate(reduct.steps, 1):
        assert step.gamma == len(oracle.positive(rows, positions(order[:n]), beta)) / len(rows)
    assert_interval(rows, reduct, preserve)


def assert_interval(rows, reduct, preserve):
    if reduct.beta == 1 or preserve in ("generalized", "distribution"):
        assert reduct.beta_interval is None
        return
    (low, high), nudge = reduct.beta_interval, Fraction(1, 10**6)

    def holds(beta):
        return oracle.preserves(rows, positions(reduct.attributes), preserve, beta)

    assert low < reduct.beta <= high
    assert all(holds(low + (high - low) * Fraction(n, 20)) for n in range(1, 21))
    assert holds(low + nudge)
    assert low == Fraction(1, 2) or not holds(low)
    assert high == 1 or not holds(high + nudge)


def check_all_and_shortest(engine, rows, beta, preserve="lower"):
    expected = oracle.reducts(rows, preserve, beta)
    with engine.table(frame(rows)) as table:
        assert all_of(table.reducts(beta=beta, preserve=preserve)) == expected
        shortest = table.reduct(beta=beta, preserve=preserve, shortest=True)
    assert positions(shortest.attributes) in expected
    assert shortest.proven
    assert len(shortest.attributes) == shortest.lower_bound == min(map(len, expected))


def test_worked_examples_of_the_core(engine):
    for rows, core in [(A, ("b",)), (B, ("a", "b")), (C, ("c",)), (F, ())]:
        with engine.table(frame(rows)) as table:
            assert table.core().attributes == core


def test_worked_examples_of_reducts(embedded):
    def reducts(rows, **options):
        with embedded.table(frame(rows)) as table:
            return ["".join(found) for found in table.reducts(**options)]

    assert reducts(C) == reducts(C, ties=True) == ["ac", "bc"]
    assert reducts(D, beta=0.7) == ["abc"]
    assert reducts(D, beta=0.7, preserve="positive") == ["ab"]
    assert reducts(D, beta=0.7, preserve="quality") == ["c", "ab"]
    assert reducts(E) == ["a"]
    assert reducts(E, preserve="generalized") == reducts(E, preserve="upper") == ["ab"]
    assert reducts(E, preserve="distribution") == ["abc"]
    assert reducts(F) == ["a", "b", "c"]


@pytest.mark.parametrize("preserve", MONOTONE)
def test_core_and_reduct(engine, preserve):
    @for_tables(engine, 25)
    def check(rows, beta):
        check_core_and_reduct(engine, rows, beta, preserve)


def test_sample_verify_and_prune(engine, tiny_working_set):
    @for_tables(engine, 40, tables(attributes=7, rows=60))
    def check(rows, beta):
        check_core_and_reduct(engine, rows, beta)


@pytest.mark.parametrize("preserve", MONOTONE)
def test_every_search_with_a_sample(embedded, tiny_working_set, preserve):
    @for_tables(embedded, 10)
    def check(rows, beta):
        check_core_and_reduct(embedded, rows, beta, preserve)
        check_all_and_shortest(embedded, rows, beta, preserve)


def test_a_colliding_hash_changes_no_answer(embedded, colliding_hashes):
    @for_tables(embedded, 25, tables(attributes=6, rows=50))
    def check(rows, beta):
        check_core_and_reduct(embedded, rows, beta)
        check_all_and_shortest(embedded, rows, beta)


@pytest.mark.parametrize("preserve", ["lower", "positive", "quality"])
def test_all_and_shortest(engine, preserve):
    @for_tables(engine, 25)
    def check(rows, beta):
        check_all_and_shortest(engine, rows, beta, preserve)


@pytest.mark.parametrize("preserve", ["positive", "quality"])
def test_a_reduct_that_is_not_monotone_beats_all_its_subsets(embedded, preserve):
    @for_tables(embedded, 30)
    def check(rows, beta):
        with embedded.table(frame(rows)) as table:
            found = table.reduct(beta=beta, preserve=preserve)
        assert positions(found.attributes) in oracle.reducts(rows, preserve, beta)
        assert_interval(rows, found, preserve)


@pytest.mark.parametrize("heuristic", HEURISTICS)
def test_every_heuristic_gives_reducts(embedded, tiny_working_set, heuristic):
    @for_tables(embedded, 8)
    def check(rows, beta):
        expected = oracle.reducts(rows, beta=beta)
        with embedded.table(frame(rows)) as table:
            assert positions(table.reduct(beta=beta, heuristic=heuristic).attributes) in expected
            tied = all_of(table.reducts(beta=beta, heuristic=heuristic, ties=True))
        assert tied and tied <= expected


COSTS = {
    "gini": lambda classes: sum(sum(c) - sum(n * n for n in c) / sum(c) for c in classes),
    "entropy": lambda classes: sum(n * math.log(sum(c) / n) for c in classes for n in c),
    "pairs": lambda classes: sum(n * (sum(c) - n) for c in classes for n in c),
    "positive": lambda classes: sum(sum(c) for c in classes if len(c) > 1),
    "classification": lambda classes: -len(classes) / sum(map(len, classes)),
}


@pytest.mark.parametrize("heuristic", HEURISTICS)
def test_heuristics_cost_what_they_are_defined_to(heuristic):
    rng = random.Random(3)
    granules = [(*values, rng.randrange(3)) for values in product(range(2), range(3), range(4))]
    sizes = [rng.randint(1, 4) for _ in granules]
    rows = [row for row, size in zip(granules, sizes, strict=True) for _ in range(size)]
    *values, labels = np.array(granules).T
    seen = working_set.WorkingSet(3)
    seen.add([*values, np.array(sizes), labels, labels, labels])
    partition = Partition.of(seen, [0], restricted=False)
    costs, _ = partition.costs(heuristics.HEURISTICS[heuristic], [1, 2])
    for a, cost in zip([1, 2], costs, strict=True):
        classes = [Counter(rows[n][-1] for n in c).values() for c in oracle.partition(rows, [0, a])]
        assert cost == pytest.approx(COSTS[heuristic](classes))


@pytest.mark.parametrize("preserve", ["lower", "quality"])
def test_keep_forces_attributes_in(embedded, preserve):
    @for_tables(embedded, 15)
    def check(rows, beta):
        expected = oracle.reducts(rows, preserve, beta, keep=[0])
        options = {"beta": beta, "preserve": preserve, "keep": ["a"]}
        with embedded.table(frame(rows)) as table:
            assert positions(table.reduct(**options).attributes) in expected
            assert all_of(table.reducts(**options)) == expected
            shortest = table.reduct(shortest=True, **options)
        assert len(shortest.attributes) == min(map(len, expected))


@pytest.mark.parametrize("preserve", ["lower", "positive"])
def test_is_reduct_says_why_not(embedded, tiny_working_set, preserve):
    @for_tables(embedded, 8, tables(attributes=3))
    def check(rows, beta):
        expected = oracle.reducts(rows, preserve, beta)
        with embedded.table(frame(rows)) as table:
            for subset in oracle.subsets(oracle.everything(rows)):
                verdict = table.is_reduct(names(subset), beta=beta, preserve=preserve)
                assert bool(verdict) == (subset in expected)
                assert verdict.preserves == oracle.preserves(rows, subset, preserve, beta)
                if verdict.redundant:
                    assert subset - positions(verdict.redundant) in expected


@pytest.mark.parametrize("capacity", [4, 1000])
def test_significance(engine, monkeypatch, capacity):
    monkeypatch.setattr(tuning, "MANY_VALUES", 2)  # so some are scored alone, and some together
    monkeypatch.setattr(tuning, "CAPACITY", capacity)

    @for_tables(engine, 20)
    def check(rows, beta):
        everything = set(oracle.everything(rows))
        full = len(oracle.positive(rows, everything, beta))

        def worth(gone):
            left = len(oracle.positive(rows, everything - gone, beta))
            return pytest.approx(1 - left / full) if full else None

        scored = set(list(everything)[:3])
        with engine.table(frame(rows)) as table:
            found = table.significance(names(scored), beta=beta)
        assert found.together == worth(scored)
        for a, score in zip(sorted(scored), found, strict=True):
            assert score.significance == worth({a})
            assert score.core == (a in oracle.core(rows, beta=beta))
            assert score.gamma_alone == len(oracle.positive(rows, [a], beta)) / len(rows)
            assert score.accuracy_alone == oracle.majority(rows, [a]) / len(rows)
            assert score.values == len(oracle.partition(rows, [a]))


def test_distribution_compares_shares_not_counts(engine):
    rows = [(0, 0, 1)] + [(0, 0, 0)] * 2 + [(1, 0, 1)] * 33 + [(1, 0, 0)] * 66
    rows += [(0, 1, 1)] * 333 + [(0, 1, 0)] * 667
    with engine.table(frame(rows)) as table:
        assert table.reduct(preserve="distribution").attributes == ("b",)


@pytest.mark.parametrize(
    ("rows", "words"), [("001 011 101", "the same in every class"), ("00 01 10 11", "γ = 0")]
)
def test_an_empty_reduct_is_explained(embedded, rows, words):
    with embedded.table(frame(digits(rows))) as table:
        found = table.reduct()
    assert found.attributes == ()
    assert words in str(found)


def wide_noise(rows, columns, seed=0):
    rng = random.Random(seed)
    values = {f"x{n}": rng.choices(range(3), k=rows) for n in range(columns)}
    return pl.DataFrame(values | {"d": rng.choices(range(2), k=rows)})


def test_at_the_budget_results_are_marked(embedded):
    with embedded.table(wide_noise(300, 80)) as table:
        some = table.reducts(timeout=0.2)
        few = table.reducts(limit=30)
        shortest = table.reduct(shortest=True, timeout=0.2)
        quality = table.reduct(beta=0.6, preserve="quality", timeout=1e-6)
        assert table.is_reduct(some.reducts[-1]) and table.is_reduct(shortest.attributes)
    assert not some.complete and "INCOMPLETE" in str(some)
    assert not few.complete and len(set(few)) == 30
    assert not shortest.proven and "NOT PROVEN" in str(shortest)
    assert 1 <= shortest.lower_bound < len(shortest.attributes)
    assert not quality.proven and quality.gamma == 1


def test_a_limit_that_is_just_enough_is_complete(embedded):
    with embedded.table(frame(F)) as table:
        assert table.reducts(limit=3).complete
        assert not table.reducts(limit=2).complete


@pytest.mark.parametrize("capacity", [64, 10_000])
def test_row_order_changes_nothing(embedded, monkeypatch, capacity):
    monkeypatch.setattr(tuning, "CAPACITY", capacity)
    rows = wide_noise(3_000, 24).cast({"x0": pl.String, "d": pl.String})
    answers = []
    for seed in range(3):
        threads = {"threads": seed + 1} if embedded.name == "duckdb" else {}
        with embedded.table(rows.sample(fraction=1, shuffle=True, seed=seed), **threads) as table:
            answers.append((table.reduct().to_dict(), table.core().to_dict()))
    assert answers[0] == answers[1] == answers[2]


def test_a_dependency_is_found_that_no_single_column_shows(embedded):
    """Five columns decide, but for a rare term of three; any twelve would be a key."""
    random = np.random.default_rng(4)
    counts = [3, 3, 3, 3, 3, 12, 12, 12, *[30] * 12]
    values = np.array([random.zipf(1.6, 200_000) % count for count in counts])
    decision = (values[:5].sum(axis=0) + (values[5:8] == 3).all(axis=0)) % 3
    with embedded.table(pl.DataFrame(values.T).with_columns(d=decision)) as table:
        assert table.reduct().attributes == table.attributes[:8]


def test_every_heuristic_has_its_name_among_the_options():
    assert tuple(heuristics.HEURISTICS) == HEURISTICS


def test_weights_and_several_decisions(engine, tiny_working_set):
    """The decision is split over two columns, and equal rows are one row with a weight."""

    @for_tables(engine, 8)
    def check(rows, beta):
        codes = {}
        rows = [(*row[:-1], codes.setdefault(oracle._value(row[-1]), len(codes))) for row in rows]
        split = frame(rows).with_columns(d=pl.col("d") // 2, d2=pl.col("d") % 2)
        weighted = split.group_by(split.columns, maintain_order=True).len("w")
        with engine.table(weighted, ["d", "d2"], weight="w") as table:
            core, found = table.core(beta=beta), table.reduct(beta=beta)
            scores, verdict = table.significance(beta=beta), table.is_reduct([], beta=beta)
        chosen = positions(found.attributes)
        assert positions(core.attributes) == oracle.core(rows, beta=beta)
        assert chosen in oracle.reducts(rows, beta=beta)
        assert found.rows == len(rows)
        assert found.gamma == scores.gamma == len(oracle.positive(rows, chosen, beta)) / len(rows)
        assert scores["a"].accuracy_alone == oracle.majority(rows, [0]) / len(rows)
        assert bool(verdict) == (not chosen)
        assert not chosen or "(decisions (" in verdict.reason
        assert not core.attributes or "d2" in str(core)
        for first, second in found.witnesses.values():
            assert (first["d"], first["d2"]) != (second["d"], second["d2"])


def test_with_no_decision_a_reduct_is_a_key(engine, tiny_working_set):
    @for_tables(engine, 8)
    def check(rows, beta):
        granules = oracle.partition(rows, oracle.everything(rows))
        numbered = [(*rows[n][:-1], d) for d, members in enumerate(granules) for n in members]
        with engine.table(frame(rows).drop("d"), None) as table:
            core, found = table.core(), table.reduct()
            assert all_of(table.reducts()) == oracle.reducts(numbered)
            assert table.is_reduct(found) and bool(table.is_reduct([])) == (len(granules) == 1)
        assert positions(core.attributes) == oracle.core(numbered)
        assert positions(found.attributes) in oracle.reducts(numbered)
        assert str(found).startswith("Key") and str(core).startswith("Core")


class ListedPairs(Judge):
    """A judge with no partition behind it, which learns one difference set at a time."""

    def __init__(self, width, hidden):
        self.width, self.hidden, self.met = width, hidden, []

    def preserves(self, attributes):
        missed = [edge for edge in self.hidden if not edge & mask(attributes)]
        self.met += missed[:1]
        return not missed

    def witness(self, attributes):
        return next(iter(self.difference_sets(attributes, None)), None)

    def difference_sets(self, attributes, effort):
        return [edge for edge in self.met if not edge & mask(attributes)]

    def conflicts(self, attributes, heuristic):
        return Unresolved(self.difference_sets(attributes, None))

    def known(self):
        return len(self.met)


class Unresolved:
    def __init__(self, edges):
        self.edges, self.remaining = edges, len(edges)

    def costs(self, heuristic, candidates):
        return np.array([self.refined(a).remaining for a in candidates], float), candidates

    def refined(self, a):
        return Unresolved([edge for edge in self.edges if not edge >> a & 1])


@pytest.mark.parametrize("seed", range(10))
def test_the_searches_run_on_any_judge(seed):
    hidden = random.Random(seed).sample(range(1, 2**7), 12)
    hitting = [s for s in oracle.subsets(range(7)) if all(edge & mask(s) for edge in hidden)]
    minimal = {frozenset(s) for s in hitting if not any(other < s for other in hitting)}
    found = enumeration.all_reducts(ListedPairs(7, hidden), [], UNLIMITED)
    assert set(map(frozenset, found)) == minimal
    assert set(searches.core(ListedPairs(7, hidden))) == frozenset.intersection(*minimal)
    best, bound = searches.shortest(ListedPairs(7, hidden), [], UNLIMITED)
    assert frozenset(best) in minimal and len(best) == bound == min(map(len, minimal))


@pytest.mark.parametrize("shortest", [False, True])
@pytest.mark.parametrize("preserve", ["lower", "positive", "quality"])
def test_once_time_is_up_no_query_follows_the_first_reduct(embedded, caplog, preserve, shortest):
    caplog.set_level("DEBUG", "roughsql.sql")

    def queries(ask):
        caplog.clear()
        ask()
        return len(caplog.records)

    with embedded.table(wide_noise(200, 30)) as table:
        options = {"beta": 0.8, "measure_steps": False}
        plain = queries(lambda: table.reduct(**options))
        options |= {"preserve": preserve, "shortest": shortest, "timeout": 1e-9}
        assert queries(lambda: table.reduct(**options)) <= plain


def test_long_text_shrinks_the_working_set(embedded, monkeypatch):
    monkeypatch.setattr(tuning, "CAPACITY_CHARACTERS", 20_000)
    rows = pl.DataFrame({"a": [f"{n:0200}" for n in range(1_000)], "d": [0, 1] * 500})
    with embedded.table(rows) as table:
        found = table.reduct()
    assert found.attributes == ("a",) and found.searched <= 100


@pytest.mark.parametrize("capacity", [400, 20_000])
def test_long_text_counts_wherever_it_stands(embedded, monkeypatch, capacity):
    monkeypatch.setattr(tuning, "CAPACITY", capacity)
    monkeypatch.setattr(tuning, "CAPACITY_CHARACTERS", 20_000)
    texts = [None] * 200 + [f"{n:0200}" for n in range(2_800)]
    rows = wide_noise(3_000, 12).with_columns(story=pl.Series(texts))
    answers = []
    for ordered in (rows, rows.reverse()):
        with embedded.table(ordered) as table:
            answers.append(table.reduct())
    assert answers[0] == answers[1]
    assert answers[0].searched < 400


def test_a_positive_region_is_kept_beside_text_that_it_does_not_need(embedded):
    rows = pl.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "word": "same", "d": [0, 1, 1, 0]})
    with embedded.table(rows) as table:
        assert table.reduct(beta=0.8, preserve="positive").attributes == ("a", "b")


def test_a_granule_is_held_once_though_fingerprints_collide(colliding_hashes):
    """Significance and the γ of each step are added up from the sizes in the working set."""
    a, b = np.divmod(np.arange(9), 3)
    seen = working_set.WorkingSet(2)
    for _ in range(2):
        seen.add([a, b, np.ones(9, int), a, a, a])
    assert seen.sizes.sum() == 9


@pytest.mark.parametrize("codes", [2, 3, 5, 8])
def test_joins_find_every_pair_of_decisions(embedded, monkeypatch, tiny_working_set, codes):
    """Each attribute has one witness, and each witness has another two decisions."""
    monkeypatch.setattr(tuning, "CAPACITY", 16)
    pairs = list(combinations(range(codes), 2))
    rows = [
        (n + 1, *(int(a == n) * side for a in range(len(pairs))), pair[side])
        for n, pair in enumerate(pairs)
        for side in (0, 1)
    ]
    rows += [(-n, *[0] * len(pairs), n % codes) for n in range(1, 60)]
    flags = [f"x{n}" for n in range(len(pairs))]
    wide, queries = pl.DataFrame(rows, ["id", *flags, "d"], orient="row"), []
    with embedded.table(wide) as table, after_each_query(queries.append):
        assert table.core().attributes == ("id", *flags)
    assert any("labelled AS" in query for query in queries) == (embedded.name == "duckdb")


@pytest.mark.parametrize("capacity", [4, 1000])
def test_analyze_counts_as_summary_does(embedded, monkeypatch, capacity):
    monkeypatch.setattr(tuning, "LARGE_TABLE", 0)  # and by its first row, it looks like a key
    monkeypatch.setattr(tuning, "EARLY_ROWS", 1)
    monkeypatch.setattr(tuning, "PICKED_SHARE", 1)
    monkeypatch.setattr(tuning, "CAPACITY", capacity)

    @for_tables(embedded, 15)
    def check(rows, beta):
        with embedded.table(frame(rows)) as table:
            overview = table.analyze(beta=beta)
        found, chosen = overview.summary, positions(overview.reduct.attributes)
        alone = sum(len(members) == 1 for members in oracle.partition(rows, chosen))
        if len(chosen) == 1 and alone:  # with no row alone, it may be a table loaded twice
            assert overview.only_a_key == (alone > MOSTLY_ALONE * len(rows))
        assert found.classes == len(oracle.partition(rows, oracle.everything(rows)))
        assert found.positive == len(oracle.positive(rows, oracle.everything(rows), beta))
