"""The command line on a small file, against only importing what it must."""

from __future__ import annotations

from bench import checks
from bench.report import Results, Target
from bench.run import Run


def suite(run: Run) -> Results:
    for table in run.generated(["planted"], 1000):
        imports = run.measure("commands:imports", table, None)
        for form, path in {"CSV": table.export(".csv"), "Parquet": table.path}.items():
            for operation in run.operations(["summary", "core", "reduct"]):
                # The JSON can be checked; the text, which costs more imports, is what people see.
                for flags, check in (["--json"], checks.BY_OPERATION[operation]), ([], None):
                    command = [operation, *flags]
                    ours = run.measure(
                        "commands:roughsql",
                        table,
                        check,
                        path=path,
                        engine="duckdb",
                        command=command,
                    )
                    row = {
                        "table": f"{table}, {form}",
                        "command": " ".join(command),
                        "time": ours,
                        "import duckdb, sqlglot": imports,
                        "seconds more": Target(ours.seconds - imports.seconds, "≤", 0.3),
                    }
                    yield "The command line on a small file", row
