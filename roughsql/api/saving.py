"""A Table's method that writes a file of checks."""

import os
from pathlib import Path

from roughsql.api.dependencies import DependencyMethods
from roughsql.checks.reading import folder_of
from roughsql.dependencies.results import Dependencies, Keys
from roughsql.errors import OptionError
from roughsql.files.outputs import replacing, require_local


class CheckMethods(DependencyMethods):
    def save_checks(
        self,
        path: str | os.PathLike[str],
        dependencies: Dependencies | None = None,
        keys: Keys | None = None,
    ) -> None:
        """Write what holds today as a TOML file, to be edited and then run by `roughsql.check`.

        The file says how to read the source, with paths relative to itself and with no password.
        A check that some rows violate gets a tolerance, so the file passes on this table.

        Args:
            path: The .toml file. One that exists is replaced.
            dependencies: A result of `dependencies`. Default: what that gives with no arguments.
            keys: A result of `keys`, with the same default. Near-keys are saved too.

        >>> planes.save_checks("checks.toml", planes.dependencies(error=0.1))
        """
        from roughsql.checks.saving import document

        require_local(path, "A file of checks")
        if Path(path).suffix.lower() != ".toml":
            raise OptionError(f"Name the file of checks .toml, not {os.fspath(path)!r}.")
        if not isinstance(dependencies, Dependencies | None) or not isinstance(keys, Keys | None):
            raise OptionError(
                "Pass each result under its own name, as in "
                "save_checks(path, dependencies=table.dependencies(), keys=table.keys())."
            )
        with replacing(path) as draft, self._handle.call() as data:
            data.source.inputs.protect(path, overwrite=True)
            keys = self.keys() if keys is None else keys
            found = self.dependencies() if dependencies is None else dependencies
            text = document(data, self._opening, keys, found, folder_of(path).absolute())
            draft.write_text(text, encoding="utf-8", newline="\n")
