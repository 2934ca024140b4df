"""The one way from a tree to SQL that users take away."""

import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from sqlglot import exp

from roughsql.errors import OptionError, RoughSQLWarning
from roughsql.trees.build import Node, identifier
from roughsql.trees.rewrites import Rewriter
from roughsql.trees.writer import LINE_WIDTH, Writer

_JINJA = re.compile(r"\{[{%#]")
_END_OF_RAW = re.compile(r"\{%[-+]?\s*endraw")
_TABLE = "\udc00"  # holds a template's place: no text that SQL can carry has a lone surrogate


def render(tree: Node, dialect: str, kinds: Mapping[str, str | None] | None = None) -> str:
    """A query or an expression as SQL that means the same in `dialect`, also after Jinja.

    `dialect` is a name from `dialect_for`. `kinds` gives the kind of each of the user's columns
    that the tree groups or sorts by, or None where it is not known. The tree is used up.

    >>> from roughsql.columns.literals import equals
    >>> render(equals("answer", "yes"), "mysql")
    "CAST(CONVERT(`answer` USING utf8mb4) AS BINARY) = 'yes'"
    """
    writer = Writer(dialect)
    template = ""
    for table in tree.find_all(exp.Table) if isinstance(tree, exp.Query) else ():
        if table.args.get("template"):  # a query reads only one table of the user's
            template = table.name
            table.this.set("this", _TABLE)
    sql = writer.write(Rewriter(writer, kinds or {}).rewritten(tree), pretty=True)
    return _finished(sql, writer, template)


class Case(NamedTuple):
    """A CASE whose many branches are made of the same few tests and results, named by place."""

    tests: Sequence[Node]
    results: Sequence[Node]
    branches: Iterable[tuple[Iterable[int], int]]  # the tests that must all hold, and the result
    otherwise: int
    name: str | None = None  # as an item of a select list


def render_case(case: Case, dialect: str) -> str:
    """As `render`, but each test is written only once: a whole tree can have millions of nodes."""
    writer = Writer(dialect)
    rewriter = Rewriter(writer, {})

    def operand(test: Node) -> str:
        test = rewriter.rewritten(test)
        sql = writer.write(exp.Paren(this=test))  # a bare TRUE would be written as a result
        return sql if isinstance(test, exp.Or) else sql[1:-1]

    operands = list(map(operand, case.tests))
    values = [writer.write(rewriter.rewritten(result)) for result in case.results]
    always = [operand(exp.true())]
    clauses = []
    for places, result in case.branches:
        parts = [operands[place] for place in places] or always
        if len(premise := " AND ".join(parts)) > LINE_WIDTH:
            premise = "\n  AND ".join(parts)
        clauses += [f"WHEN {premise}", f"THEN {values[result]}"]
    sql = values[case.otherwise]
    if clauses:
        clauses = ["CASE", *clauses, f"ELSE {sql}"]
        is_wide = sum(map(len, clauses)) + len("END") > LINE_WIDTH
        sql = "\n  ".join(clauses) + "\nEND" if is_wide else " ".join(clauses) + " END"
    if case.name:
        sql += f" AS {writer.write(identifier(case.name))}"
    return _finished(sql, writer)


def _finished(sql: str, writer: Writer, template: str = "") -> str:
    """The text, made safe from variables and Jinja, and with a caveat if the dialect needs one."""
    title = writer.dialect.title
    if writer.dialect.variables and "${" in sql:
        raise OptionError(f"{title} would take '${{' in a name for a variable. Rename it.")
    sql = template.join(map(_hidden_from_jinja, sql.split(_TABLE)))
    if writer.dialect.tested:
        return sql
    caveat = f"SQL for {title} is untested: it follows the manual, but we have never run it."
    warnings.warn(caveat, RoughSQLWarning, stacklevel=4)
    return f"/* {caveat} */\n{sql}"


def _hidden_from_jinja(sql: str) -> str:
    """Keep Jinja from reading a name such as `{{x}}`, by tags that SQL takes for comments.

    A string needs no such tags, since the writer splits it.
    """
    if not _JINJA.search(sql):
        return sql
    if _END_OF_RAW.search(sql):
        raise OptionError("A name that holds '{% endraw' cannot be kept from Jinja. Rename it.")
    return f"/* {{% raw %}} */ {sql} /* {{% endraw %}} */"
