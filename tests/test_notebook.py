"""Results as a notebook shows them."""

from xml.etree import ElementTree

import polars as pl
import pytest

import roughsql

NAME, VALUE = "<script>a</script>", '"><img src=x onerror=1> & $x$'


@pytest.fixture(scope="module")
def table():
    frame = pl.DataFrame({NAME: [VALUE, "b"] * 15, "n": range(30), "d": [VALUE, "no"] * 15})
    with roughsql.table(frame, "d", attributes=[NAME]) as opened:
        yield opened


def parsed(shown):
    return ElementTree.fromstring(shown._repr_html_().replace("<br>", "<br/>"))


def rows(page):
    return [[entry.text or "" for entry in row] for row in page.iter("tr")]


@pytest.mark.parametrize(
    "method", ["summary", "analyze", "reducts", "significance", "beta_profile", "rules"]
)
def test_html_says_what_the_text_says_and_escapes_it(table, method):
    result = getattr(table, method)()
    page = parsed(result)
    assert " ".join(page.itertext()).split() == repr(result).split()
    assert {node.tag for node in page.iter()} <= {
        "div",
        "br",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }
    assert rows(page)


def test_a_status_has_figures_and_no_header(tmp_path):
    tracker = roughsql.track({"a": [0, 0, 1], "d": [0, 1, 1]}, "d", state=tmp_path / "state")
    page = parsed(tracker.status())
    assert rows(page)[:3] == [["rows", "3"], ["positive rows", "1"], ["conflicting rows", "2"]]
    assert not list(page.iter("th"))


def test_rules_are_a_row_each(table):
    rules = table.rules()
    header, *body = rows(parsed(rules))
    assert header[-1] == "rule" and [row[-1] for row in body] == list(map(str, rules))


def test_a_relation_shows_its_first_rows(table):
    page = parsed(table.regions())
    header, *body = rows(page)
    assert header == [NAME, "n", "d", "region"] and len(body) == 10
    assert {row[0] for row in body} <= {VALUE, "b"} and "10 rows, and more" in page.itertext()
    assert sorted(row[0] for row in rows(parsed(table.partition()))[1:]) == [VALUE, "b"]
    assert rows(parsed(table.conflict_set())) == [[NAME, "n", "d"]]
