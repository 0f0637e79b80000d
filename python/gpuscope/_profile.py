"""Captures that are loaded once, and asked many questions."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from . import _columns
from ._child import Child
from ._command import Answer, Option, Word, ask, checked, command_line, flags, refusal
from ._display import Report
from ._errors import UsageError

if TYPE_CHECKING:
    import pandas
    import pyarrow


class Profile:
    """Captures in the memory of a child process. `gpuscope.open` makes one."""

    captures: list[str]

    def __init__(self, *captures: Word, **options: Option):
        # Absolute, since a question may need them read again after a change of folder.
        self.captures = [str(Path(capture).absolute()) for capture in captures]
        self._child = self._start([*flags(options), "--", *self.captures])

    def _start(self, words: list[str]) -> Child:
        return Child(words)

    def run(
        self, verb: str, /, *arguments: Word, command: Sequence[Word] = (), **options: Option
    ) -> Answer:
        """As `gpuscope.run`, without the captures."""
        return ask(self._child.ask, verb, arguments, command, options)

    def to_arrow(
        self, verb: str, /, *arguments: Word, table: str | None = None, **options: Option
    ) -> pyarrow.Table:
        """One table of the answer, by default the main one. It needs pyarrow."""
        return self._table(verb, arguments, {"table": table, **options})[0]

    def to_pandas(
        self, verb: str, /, *arguments: Word, table: str | None = None, **options: Option
    ) -> pandas.DataFrame:
        """As `to_arrow`. Integers stay exact beside nulls, and names are categories."""
        _columns.require("pandas")
        return _columns.data_frame(*self._table(verb, arguments, {"table": table, **options}))

    def _table(
        self, verb: str, arguments: Sequence[Word], options: dict[str, Option]
    ) -> tuple[pyarrow.Table, Answer]:
        _columns.require("pyarrow")
        outcome = self._child.ask(command_line(verb, "arrow", arguments, (), options))
        found = _columns.read(outcome)
        if found is None:
            raise refusal(verb, outcome)
        return found[0], checked(found[1], outcome.status, ran_a_program=False)

    def report(self, **filters: Option) -> Report:
        """The page of `gpuscope report`, which a notebook shows inline."""
        if "output" in filters:
            raise UsageError("report() returns the page; run('report', output=...) saves one")
        outcome = self._child.ask(["report", "--output=-", *flags(filters)])
        if outcome.status != 0:
            raise refusal("report", outcome)
        return Report(outcome.output.decode(errors="replace"))

    @property
    def closed(self) -> bool:
        return self._child.closed

    def close(self) -> None:
        """Ends the child. So does dropping the last reference, or the end of Python."""
        self._child.close()

    def __enter__(self) -> Profile:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        names = [os.path.basename(capture) for capture in self.captures]
        return f"<{'closed ' if self.closed else ''}gpuscope.Profile of {names}>"


def open(*captures: Word, **options: Option) -> Profile:
    """Loads the captures. Filters and reading options given here hold for every question."""
    return Profile(*captures, **options)
