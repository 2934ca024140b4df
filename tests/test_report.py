"""The HTML report, read back as a reader would see it."""

import json
import re
import subprocess
import sys
from collections import defaultdict
from html.parser import HTMLParser
from pathlib import Path

import duckdb
import matplotlib
import numpy as np
import polars as pl
import pytest

import roughsql
from roughsql.common.arguments import as_flags
from roughsql.explain import chance
from roughsql.regions import row_sets
from roughsql.report.wording import abridged, percent, without_advice

LOANS = Path(__file__).parents[1] / "examples" / "loans.csv"

# a and b settle 7 of 10 rows; c copies b. The class (x, 1) holds two "yes" and a NULL.
SMALL = pl.DataFrame(
    {
        "a": list("xxxxxyyyyy"),
        "b": [0, 0, 1, 1, 1, 0, 0, 0, 1, 1],
        "c": [0, 0, 1, 1, 1, 0, 0, 0, 1, 1],
        "d": ["no", "no", "yes", "yes", None, "yes", "yes", "yes", "no", "no"],
    }
)


class Page(HTMLParser):
    """The text, table rows and chart labels of each section, and the SQL."""

    def __init__(self, path):
        super().__init__()
        self.html = path.read_text(encoding="utf-8")
        self.tags, self.attributes, self.sections = set(), set(), []
        self._pieces = defaultdict(list)
        self._section, self._open = "head", []
        self.feed(self.html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(dict(attributes))
        if tag in ("header", "section", "footer"):
            self._section = dict(attributes).get("id", tag)
            self.sections.append(self._section)
        if tag in ("h1", "header", "section", "tr", "text", "pre"):
            self._pieces[self._section, tag].append([])
            self._open.append((tag, self._pieces[self._section, tag][-1]))
        if tag in ("td", "th"):
            self.handle_data("|")
        if tag == "dd":
            self.handle_data(" ")

    def handle_endtag(self, tag):
        if self._open and self._open[-1][0] == tag:
            self._open.pop()

    def handle_data(self, data):
        for _, piece in self._open:
            piece.append(data)

    def texts(self, section, tag):
        return [" ".join("".join(piece).split()) for piece in self._pieces[section, tag]]

    def text(self, section):
        [found] = self.texts(section, "header" if section == "header" else "section")
        return found

    def rows(self, section):
        rows = self.texts(section, "tr")[1:]
        return [[cell.strip() for cell in row.split("|")[1:]] for row in rows]

    @property
    def headline(self):
        return self.texts("header", "h1")[0]

    @property
    def sql(self):
        return ["".join(piece) for piece in self._pieces["sql", "pre"]]


@pytest.fixture
def report(tmp_path):
    def read(table, **options):
        with table:
            table.report(tmp_path / "report.html", **options)
        return Page(tmp_path / "report.html")

    return read


def test_the_figures_are_the_tables_own(engine, report):
    page = report(engine.table(SMALL, exclude="c"))
    assert page.headline == "2 of 2 columns determine d in 70% of rows"
    assert "7 of its 10 rows" in page.text("header")
    assert "'d' is NULL in 1 row" in page.text("header")
    assert page.rows("steps")[1][1:] == ["70%", "70%"]
    assert page.rows("significance") == [["a", "100%", "50%", "2"], ["b", "100%", "50%", "2"]]
    assert [gamma for _, gamma in page.rows("curve")] == ["100%", *["70%"] * 5]
    assert page.rows("regions") == [
        ["yes", "5", "3", "3", "4"],
        ["no", "4", "4", "0", "6"],
        ["NULL", "1", "0", "3", "7"],
    ]
    assert page.texts("regions", "text") == ["yes", "3 to 6", "no", "4", "NULL", "0 to 3"]
    assert page.rows("conflicts") == [["a = x b = 1", "3", "yes in 66.7%"]]
    assert "90% of this table’s rows, against 50%" in page.text("rules")
    assert page.rows("rules")[0] == ["IF a = y AND b = 0 THEN yes", "3", "100%", "60%", "2.00"]


def test_beta_reaches_every_part(embedded, report):
    page = report(embedded.table(SMALL), beta=0.6)
    assert page.headline == "2 of 3 columns determine d in every row"
    assert "at least 60% of the rows" in page.text("header")
    assert not {"regions", "conflicts"} & set(page.sections)  # they would say nothing
    assert "66.7%" in [row[2] for row in page.rows("rules")]
    assert duckdb.connect().register("table0", SMALL).sql(page.sql[0]).fetchall()[0][2] == 10


def test_names_and_values_stay_text(embedded, report):
    a, b, d = "</svg><script>$x^{$", '顧客 "b"\r\x1b[2J', "<img src=x> {{ 7*7 }}"
    frame = SMALL.drop("c").with_columns(pl.col("a", "d") + "</td><iframe>\u202e$\\bad$")
    frame = frame.rename({"a": a, "b": b, "d": d})
    page = report(embedded.table(frame, d))
    assert not page.tags & {"script", "img", "iframe"}
    assert not re.search("[\x1b\r]", page.html)
    assert page.headline == f"2 of 2 columns determine {d} in 70% of rows"
    assert {a, '顧客 "b"\\r\\x1b[2J'} <= set(page.texts("significance", "text"))
    assert "yes</td><iframe>\\u202e$\\bad$" in page.texts("regions", "text")


def test_the_sql_gives_the_pages_figures(embedded, report):
    frame = SMALL.rename({"a": "a <&>\r\u00a0"})
    summary, groups, conflicts, case = report(embedded.table(frame)).sql
    run = duckdb.connect().register("table0", frame).sql
    assert run(summary).fetchall() == [(10, 4, 7, 3, 0.7)]
    assert len(run(groups).fetchall()) == 4
    assert len(run(conflicts).fetchall()) == 3
    assert run(f"SELECT count(*) FROM table0 WHERE d = {case}").fetchall() == [(9,)]


def test_it_needs_nothing_else_and_names_no_path_or_query(report):
    connection = duckdb.connect()
    query = f"SELECT * FROM read_csv('{LOANS}') WHERE purpose <> 'hunter2'"
    for table in (
        roughsql.table(LOANS, "default", exclude="id"),
        roughsql.table(query, "default", exclude="id", connection=connection),
    ):
        page = report(table)
        assert page.headline == "4 of 7 columns determine default in 98% of rows"
        assert not page.tags & {"script", "link", "img", "image", "a"}
        assert not page.attributes & {"src", "href", "xlink:href"}
        for unwanted in "://", "url(", "@import", "hunter2", str(LOANS.parent):
            assert unwanted not in page.html


def test_it_is_the_same_whatever_the_order_of_rows_or_the_plot_settings(report):
    plain = report(roughsql.table(SMALL, "d")).html
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30, "axes.facecolor": "red"}):
        before = dict(dict.items(matplotlib.rcParams))  # a plain look-up would choose a backend
        assert report(roughsql.table(SMALL.reverse(), "d")).html == plain
        assert dict(dict.items(matplotlib.rcParams)) == before


@pytest.mark.parametrize(
    ("decisions", "options", "headline"),
    [
        ([0, 1, 0, 1], {}, "The columns do not determine d in any row"),
        ([0, 1, 0, 1], {"epsilon": "auto"}, "No column is needed to tell d"),
        ([None] * 4, {}, "No column is needed to tell d"),
    ],
)
def test_an_empty_reduct_is_put_in_words(embedded, report, decisions, options, headline):
    frame = pl.DataFrame({"a": [0, 0, 1, 1], "d": pl.Series(decisions, dtype=pl.Int64)})
    page = report(embedded.table(frame), **options)
    assert page.headline == headline
    assert len(page.rows("conflicts")) == (2 if any(decisions) else 0)
    assert "there are none" in page.text("rules")


def noisy():
    """`signal` gives the decision in nine rows of ten; only `key` gives it in all."""
    key = pl.int_range(200)
    return pl.select(key=key, signal=key % 2, d=(key % 2 == 1) ^ (key % 20 < 2))


def risky(values=("no", "yes")):
    """The chance of a value rises with `age` and for one `plan`. Five columns make a key."""
    draw = np.random.default_rng(0)
    age, plan = draw.integers(18, 80, 2000), draw.choice(["<basic>", "plus", "pro"], 2000)
    risk = draw.random(2000) < 0.1 + 0.5 * (age > 60) + 0.25 * (plan == "<basic>")
    other = draw.integers(len(values) - 1, size=2000)
    columns = {f"x{n}": draw.integers(9, size=2000) for n in range(3)}
    return pl.DataFrame(columns).with_columns(
        id=pl.int_range(2000), age=age, plan=plan, d=np.array(values)[np.where(risk, -1, other)]
    )


def test_a_key_gives_way_to_an_explanation(engine, report):
    with engine.table(risky()) as table:
        overview, found = table.analyze(), table.explain()
        page = report(table)
    assert overview.only_a_key and overview.explanation == found
    assert overview.reduct.attributes == ("id",) and overview.without_identifiers is None
    assert str(overview).startswith("What goes with d = yes?") and "only a key" in str(overview)
    assert overview.to_dict()["explanation"] == found.to_dict()

    assert page.headline == "age and plan tell most about d = yes"
    assert page.sections[1:-1] == ["columns", "quality", "aside", "exact", "rules", "sql"]
    assert f"{percent(found.accuracy)} {percent(found.baseline_accuracy)} by" in page.text("header")
    assert [row[:3] for row in page.rows("rules")[1:]] == [
        [rule.premise, f"{rule.matched:,}", percent(rule.confidence, True)] for rule in found.rules
    ]
    assert "id — an identifier" in page.text("aside") and "<basic>" not in page.html


def test_the_sql_of_an_explanation_is_that_of_the_pages_rules(report):
    rows = risky(("a", "b", "c"))
    page = report(roughsql.table(rows, "d"), value="c")
    (*_, start), *rules = page.rows("rules")
    points = rows.select(total=pl.lit(float(start.replace("−", "-"))))["total"].to_numpy()
    relation = duckdb.connect().register("t", rows).sql("FROM t")
    for premise, *_, own in rules:
        meets = relation.project(re.sub(r"(<basic>|plus|pro)", r"'\1'", premise)).pl()[:, 0]
        points = points + meets.to_numpy() * float(own.replace("−", "-"))
    [sql] = page.sql
    assert rules and np.allclose(relation.project(sql).pl()[:, 0], 1 / (1 + np.exp(-points)))


def test_an_identifier_does_not_hide_a_real_dependency(report):
    with roughsql.table(LOANS, "default") as table:
        found, page = table.analyze(), report(table)
    with roughsql.table(LOANS, "default", exclude="id") as table:
        plain, plain_page = table.analyze(), report(table)
    assert (found.reduct.attributes, found.identifiers) == (("id",), ("id",))
    assert found.without_identifiers == plain and not (found.explanation or plain.explanation)
    assert str(found).startswith(str(plain))
    assert page.headline == plain_page.headline and page.sql == plain_page.sql
    assert "This leaves out id" in page.text("header")


def test_a_decision_that_is_cut_from_a_column_is_explained_by_the_others():
    rows = risky().with_columns(
        delay=pl.when(pl.col("d") == "yes").then(20).otherwise(0) + pl.col("x0")
    )
    with roughsql.table(rows, "d", exclude="id") as table:
        found = table.analyze()
    assert found.reduct.attributes == ("delay",) == tuple(found.explanation.set_aside)
    with roughsql.table(rows.cast({"delay": str}), "d", exclude="id") as table:
        assert table.analyze().explanation is None  # a look-up table, as from a code to its group


@pytest.mark.parametrize(("values", "risk"), [(1000, 0.05), (2000, 0.5)])
def test_a_measurement_whose_small_classes_agree_by_chance_gives_way(engine, values, risk):
    draw = np.random.default_rng(0)
    amount = draw.integers(values, size=3000) / values
    rows = pl.DataFrame({"amount": amount, "d": draw.random(3000) < 2 * risk * amount})
    with engine.table(rows) as table:
        found = table.analyze()
    assert found.reduct.gamma > 0.6 and not found.only_a_key
    assert found.explanation.attributes == ("amount",)


def test_small_classes_that_agree_beyond_chance_lead():
    draw = np.random.default_rng(0)
    code = draw.integers(1000, size=3000)
    d = (draw.random(1000) < 0.1)[code] ^ (draw.random(3000) < 0.005)
    rows = pl.DataFrame({"code": code.astype(str), "d": d}).with_columns(code="c" + pl.col("code"))
    tallies = rows.group_by("code", "d").len()
    found = roughsql.table(rows, "d").analyze()
    assert found.reduct.conflicting and found.explanation is None
    assert roughsql.table(pl.concat([tallies] * 4), "d", weight="len").analyze().explanation is None


def test_classes_that_each_have_their_own_weight_are_not_all_fetched(engine, monkeypatch):
    row, histogram, fetched = pl.int_range(2_000), chance._histogram, []

    def recorded(*given):
        fetched.append(histogram(*given))
        return fetched[-1]

    monkeypatch.setattr(chance, "_histogram", recorded)
    rows = pl.select(a=row // 4, d=(row + (row < 8)) // 4, w=10_000 + row)
    with engine.table(rows, weight="w") as table:
        assert table.analyze().explanation is None
    of_classes, of_decisions = fetched
    assert len(of_classes) < 20 and len(of_decisions) < 20
    assert sum(bucket.size * bucket.classes for bucket in of_classes) == pytest.approx(
        rows["w"].sum()
    )


@pytest.mark.parametrize("copies", [2, 3])
def test_a_key_is_only_a_key_in_a_table_that_was_loaded_again(copies):
    rows = risky().with_columns(id=pl.col("id").sqrt())
    found = roughsql.table(pl.concat([rows] * copies), "d").analyze()
    assert found.only_a_key and {"age", "plan"} <= {*found.explanation.attributes}


def test_rows_that_come_in_pairs_but_differ_are_classmates():
    row = pl.int_range(200)
    rows = pl.select(order=pl.format("o{}", row // 2), line=row % 2, d=row // 2 % 3)
    found = roughsql.table(rows, "d").analyze()
    assert found.reduct.attributes == ("order",) and not found.only_a_key


def test_where_nothing_helps_the_page_says_so(report):
    row = pl.int_range(600)
    page = report(roughsql.table(pl.select(a=row % 3, b=row % 5, d=row % 4 == 0), "d"))
    assert page.headline == "No column helps to predict d = True"
    assert page.sections == ["header", "exact", "footer"]


@pytest.mark.parametrize("beta", [1, 0.51])
def test_an_empty_reduct_gives_way_too(beta):
    with roughsql.table(risky().filter(pl.col("age") < 60), "d", attributes="plan") as table:
        found = table.analyze(beta=beta)
    assert not (found.only_a_key or found.reduct.attributes)
    assert found.explanation.attributes == ("plan",)


def test_an_explanation_costs_the_report_no_further_query(tmp_path, caplog):
    with roughsql.table(risky(), "d") as table, caplog.at_level("DEBUG", "roughsql.sql"):
        table.analyze()
        queries = len(caplog.records)
        table.report(tmp_path / "report.html")
    assert len(caplog.records) == 2 * queries > 0


def test_an_exact_page_does_without_rules_that_would_be_too_many(report, monkeypatch):
    monkeypatch.setattr("roughsql.api.report.MOST_CLASSES_FOR_RULES", 3)
    page = report(roughsql.table(SMALL, "d"))
    assert "4 groups" in page.text("rules") and len(page.sql) == 3


def test_the_page_names_no_flag_and_no_python(report):
    def pages():
        amounts = risky().with_columns(d=pl.col("age") + pl.col("id") / 1000)
        yield report(roughsql.table(amounts, "d")), "top quarter"
        yield report(roughsql.table(LOANS, "default")), "leaves out id"
        yield report(roughsql.table(risky(), "d"), epsilon=0.1), "alone in their class"

    with as_flags():
        flagged = list(pages())
    for (page, fact), (other, _) in zip(pages(), flagged, strict=True):
        assert page.html == other.html and fact in page.text("header")
        words = " ".join(page.text(name) for name in page.sections[:-1] if name != "sql")
        assert not re.search(r"--\w|\w[=(]|`", words)


def test_advice_is_cut_from_a_note_and_users_text_is_not():
    fact = "Column \"it's\" holds 'a=1. --b' in 0.5 of the file's rows."
    assert without_advice([f"{fact} If so, name it with na.", "Try `roughsql explain`."]) == [fact]


def test_epsilon_makes_the_approximate_reduct_the_subject(embedded, report):
    page = report(embedded.table(noisy()), epsilon="auto", beta=0.9)
    assert page.headline == "1 of 2 columns tells most about d"
    assert "all of its 200 rows" in page.text("header")
    assert "90% of the rows, against 50%" in page.text("header")
    with pytest.raises(roughsql.OptionError, match="one of them"):
        report(embedded.table(noisy()), epsilon="auto", value=True)


def test_bins_are_shown_as_intervals(embedded, report):
    frame = pl.DataFrame({"age": [10, 12, 30, 35, 70, 80], "d": list("aabbab")})
    page = report(embedded.table(frame, bins={"age": [18, 65]}))
    assert "age (-inf, 18] (18, 65] (65, inf)" in page.text("bins")
    assert page.rows("conflicts") == [["age in (65, inf)", "2", "a in 50%"]]
    assert "IF age in (18, 65] THEN b" in [row[0] for row in page.rows("rules")]


def test_many_columns_and_values_make_a_short_page(embedded, report, monkeypatch):
    row = pl.int_range(2000)
    columns = {f"{'long ' * 60}{n}": (row // 2 + n) % (n + 2) for n in range(120)}
    page = report(embedded.table(rows := pl.select(**columns, d=row % 1000)))
    assert len(page.html) < 150_000 and "in no row" in page.text("exact")
    monkeypatch.setattr("roughsql.api.overview.FEWEST_ROWS", 10_000)
    page = report(embedded.table(rows))
    assert page.headline == "The columns do not determine d in any row"
    assert len(page.html) < 150_000
    assert len(set(page.texts("significance", "text")[::2])) == 10
    assert "The others hold 1,980 rows" in page.text("regions")


def test_a_bad_path_is_refused_before_any_query(tmp_path, caplog):
    (folder := tmp_path / "data").mkdir()
    SMALL.write_parquet(folder / "part.parquet")
    with roughsql.table(folder, "d") as table, caplog.at_level("DEBUG", "roughsql"):
        for path, message in [
            (folder / "report.html", "would change the source"),
            (tmp_path / "absent" / "report.html", "Cannot write"),
            (tmp_path / "other.csv", r"\.html"),
        ]:
            with pytest.raises(roughsql.RoughSQLError, match=message):
                table.report(path)
        assert not caplog.records
        table.summary()
        assert caplog.records


def test_a_failure_leaves_the_old_report_and_nothing_else(tmp_path):
    (path := tmp_path / "report.html").write_text("old")
    with roughsql.table(SMALL, "d") as table, pytest.raises(roughsql.OptionError, match="epsilon"):
        table.report(path, epsilon=2)
    with pytest.raises(roughsql.RoughSQLError, match="closed"):
        table.report(path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_the_command(tmp_path):
    path = tmp_path / "loans.html"
    arguments = [LOANS, "-d", "default", "--exclude", "id", "--dialect", "spark", "-o", path]
    done = subprocess.run(
        [sys.executable, "-m", "roughsql", "report", *arguments, "--json"],
        capture_output=True,
        check=True,
    )
    found = json.loads(done.stdout)
    assert (found["gamma"], found["output"]) == (0.98, str(path))
    assert all("`history`" in sql for sql in Page(path).sql)


def test_a_share_is_never_rounded_to_all_or_nothing():
    shares = [0, 0.0001, 0.25, 0.99999, 1, -0.125, None]
    assert list(map(percent, shares)) == ["0%", "<0.1%", "25%", ">99.9%", "100%", "−12.5%", "–"]


def test_long_text_keeps_both_ends():
    assert abridged("question " * 20 + "42", 11) == "quest…on 42"
    assert abridged("顧客の年間収入と世帯", 9) == "顧客…世帯"


def test_an_epsilon_of_zero_is_approximate_too(embedded, report):
    assert "approximate reduct" in report(embedded.table(noisy()), epsilon=0).text("header")


def test_a_weighted_table_is_reported_as_its_rows(embedded, report):
    plain = report(embedded.table(SMALL))
    weighted = report(embedded.table(SMALL.group_by(pl.all()).len("n"), weight="n"))
    assert weighted.headline == plain.headline
    for section in ("steps", "significance", "curve", "regions", "conflicts", "rules"):
        assert weighted.rows(section) == plain.rows(section)


def test_several_decisions_are_reported_as_their_tuple(embedded, report):
    page = report(embedded.table(SMALL, ["d", "c"]))
    assert page.headline == "2 of 2 columns determine (d, c) in 70% of rows"
    assert page.rows("conflicts") == [["a = x b = 1", "3", "(yes, 1) in 66.7%"]]
    assert ["(NULL, 1)", "1", "0", "3", "7"] in page.rows("regions")


def test_rules_that_sql_cannot_spell_leave_the_rest_of_the_page(report):
    frame = pl.DataFrame({"tags": [[1], [2]] * 3, "d": [0, 1] * 3})
    page = report(roughsql.table(frame, "d", engine="polars"), dialect="sqlite")
    assert len(page.rows("rules")) == 2 and len(page.sql) == 3
    assert "cannot spell" in page.text("sql")


def test_regions_are_the_same_when_only_mixed_classes_are_grouped(engine, monkeypatch):
    beta = 0.6
    pure = pl.select(a=pl.int_range(200).cast(str), b=0, c=0, d=pl.lit("no"))
    with engine.table(pl.concat([SMALL, pure], how="vertical_relaxed")) as table:
        plain = table.decision_regions(beta=beta).to_rows()
        monkeypatch.setattr(row_sets, "SHORTCUT_CHARACTERS", 0)
        assert table.decision_regions(beta=beta).to_rows() == plain


def test_a_missing_decision_is_asked_for_where_the_table_is_opened():
    with pytest.raises(roughsql.OptionError, match=r"roughsql\.table\(source, decision="):
        roughsql.table(SMALL).explain("d")
