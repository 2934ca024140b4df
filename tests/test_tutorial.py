"""The tutorial, run as it is written."""

import re
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[1] / "docs" / "tutorial.md"


def test_the_tutorial_prints_what_it_shows(capsys):
    names = {}
    blocks = re.findall(
        r"```python\n(.*?)```\n\n(?:```text\n(.*?)```)?", PAGE.read_text("utf-8"), re.S
    )
    for code, shown in blocks:
        exec(code, names)
        assert capsys.readouterr().out.startswith(shown)

    assert "nearly a key" in str(names["exact"])
    assert "dep_delay" in names["useful"].attributes
    assert names["accuracy"] == pytest.approx(names["in_sql"])
    assert names["accuracy"] > 1 - names["held_back"]["late"].mean() + 0.1
    late = next(rule for rule in names["rules"] if rule.decision)
    [delay] = late.conditions
    assert late.support == names["training"].filter("late")["dep_delay"].gt(delay.above).sum()
