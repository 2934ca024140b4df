"""Whatever a note, an error or a screen suggests can be run as it is written."""

import ast
import re
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

import roughsql
from roughsql.cli.commands import root
from roughsql.common.arguments import argument, as_flags
from roughsql.rules import classes

COMMAND = re.compile(r"(?:(--[a-z-]+ (?:'[^']*'|\S+)) with )?`roughsql ([^`]+)`")
# A flag, and what follows it unless that is the next word of the sentence.
FLAG = re.compile(r"(?<!\S)(--[a-z-]+)(?: (?!or |to |lists )([\w.]*\w|'[^']*'))?")
OWN_CHOICE = {"--attributes": "a,b", "--beta": "0.7", "--na": "?", "--timeout": "30"}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    """A table with a cause for each note."""
    draw = np.random.default_rng(0)
    a, b = draw.integers(3, size=(2, 120))
    d = draw.random(120) < 0.15 + 0.3 * a
    columns = {f"x{n}": draw.integers(4, size=120) for n in range(5)}
    rows = pl.DataFrame(columns).with_columns(
        a=a,
        b=b,
        id=pl.int_range(120),
        amount=draw.normal(size=120),
        marked=pl.Series(["?", *map(str, b[1:])]),
        d=d,
        grade=pl.Series([None, *(a + d)[1:].tolist()]),
    )
    rows.write_csv(path := tmp_path_factory.mktemp("advice") / "rows.csv")
    return path


def run(*arguments):
    """What the command prints, or else its error; and whether it succeeded."""
    with as_flags():
        done = CliRunner().invoke(root, list(map(str, arguments)))
    if isinstance(done.exception, roughsql.RoughSQLError):
        return str(done.exception), False
    return done.output, done.exit_code == 0


def suggestions(text, command):
    """Another command takes the table's flags along. A lone flag joins the command that ran."""
    for flags, other in COMMAND.findall(text):
        yield shlex.split(f"{other} {flags}")
    for flag, value in FLAG.findall(COMMAND.sub("", text)):
        value = value or OWN_CHOICE.get(flag, "")
        own = list(command)
        if flag in own:
            del own[own.index(flag) : own.index(flag) + 2]
        yield [*own, flag, *shlex.split(value)]


KEY = "-d d --attributes a,b,x0,x1,x2,x3,x4"


@pytest.mark.parametrize(
    ("command", "table", "expected"),
    [
        ("analyze", "-d d --attributes id,a,marked", "explain --keep id"),
        ("explain", "-d d --attributes id,a", "explain --keep id"),
        ("analyze", "-d a --attributes id,d,grade", "analyze --exclude id"),
        ("analyze", "-d grade --attributes b,d", "explain --value"),
        ("analyze", "-d amount --attributes a", "explain --value"),
        ("analyze --preserve quality", "-d d --attributes a,b --beta 0.8", "reduct"),
        ("core --preserve quality", "-d d --attributes a,b --beta 0.8", "core --preserve lower"),
        ("reduct", "-d d --attributes b", "reduct --beta 0.8"),
        ("reduct", KEY, "explain"),
        ("reducts", "-d d --attributes b", "explain"),
        ("reduct --epsilon 0.1", KEY, "explain"),
        ("reduct --epsilon auto --timeout 1e-9", KEY, "reduct --epsilon auto --timeout"),
        ("core", "-d grade --attributes id,amount", "core --bins mdl"),
        ("significance", "-d d --attributes b", "explain"),
        ("rules --no-reduce", "-d d --attributes id,a", "explain"),
        ("rules --reduce", "-d d --attributes id,a", "rules --reduce --exclude id"),
        ("rules --no-reduce", "-d d --attributes b", "rules --no-reduce --majority"),
        ("rules", KEY, "rules --bins 4"),
    ],
)
def test_a_suggestion_runs(path, monkeypatch, command, table, expected):
    if command == "rules":
        monkeypatch.setattr(classes, "MAX_KEY_CLASSES", 50)
    command, table = command.split(), [path, *table.split(), "--engine", "polars"]
    text, _ = run(*command, *table)
    monkeypatch.undo()
    # An error may repeat the flag that it refuses.
    suggested = [own for own in suggestions(text, command) if own != command]
    assert any(" ".join(own).startswith(expected) for own in suggested), text
    for own in suggested:
        replaced = "--attributes" in own and "--attributes" in table
        printed, succeeded = run(*own, *(table[:3] if replaced else table))
        assert succeeded, (own, printed)


def test_every_option_that_any_message_names_is_a_flag():
    def flags(command):
        own = {name for flag in command.params for name in flag.opts}
        return own.union(*map(flags, getattr(command, "commands", {}).values()))

    named = {
        node.args[0].value
        for file in Path(roughsql.__file__).parent.rglob("*.py")
        if "argument(" in (source := file.read_text("utf-8"))
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "argument"
        if isinstance(node.args[0], ast.Constant)
    }
    with as_flags():
        assert named and {argument(name) for name in named} <= flags(root)


@pytest.mark.parametrize("method", ["summary", "analyze", "reduct", "rules", "explain"])
def test_notes_speak_only_of_columns_in_the_question(path, method):
    def notes(*asked, **options):
        with roughsql.table(path, "d", **options) as table:
            return " ".join(getattr(table, method)(*asked).notes)

    assert "'marked'" in notes(["a", "marked"])
    assert "marked" not in notes(["a", "b"]) + notes(attributes=["a", "b"])
