"""Runs the gpuscope program, and reads its JSON."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from typing import Any, NamedTuple, Union

from ._display import SHOWN_ROWS, answer_html
from ._errors import AnswerWarning, Error, GateError, UsageError
from ._files import program

Word = Union[str, "os.PathLike[str]"]
Value = Union[Word, int, float, timedelta]
Option = Union[Value, Sequence[Value], None]
Rows = list[dict[str, Any]]

_RUN_A_COMMAND = ("record", "monitor")
_PREFIX = "gpuscope: "
_USAGE, _GATE = 2, 3
_SECONDS_TO_END = 10


class Answer(dict[str, Rows]):
    """A verb's tables by name. Each is a list of rows, as `pandas.DataFrame` takes them."""

    verb: str
    notes: list[str]
    warnings: list[AnswerWarning]
    row_counts: dict[str, int]

    def _repr_html_(self) -> str:
        return answer_html(self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """IPython's text, which a notebook saves beside the tables."""
        printer.pretty(
            {
                name: [*rows[:SHOWN_ROWS], ...] if len(rows) > SHOWN_ROWS else rows
                for name, rows in self.items()
            }
        )


class Outcome(NamedTuple):
    status: int
    output: bytes | bytearray
    messages: str


def run(verb: str, /, *arguments: Word, command: Sequence[Word] = (), **options: Option) -> Answer:
    """Runs `gpuscope VERB ARGUMENTS... --OPTION=VALUE... -- COMMAND...`.

    `no_cache=True` is `--no-cache`, and `from_=2` is `--from=2`. A list repeats an option, and
    None or False leaves it out. Raises Error, UsageError or GateError; warns with AnswerWarning.
    """
    return ask(execute, verb, arguments, command, options)


def ask(
    answerer: Callable[[list[str]], Outcome],
    verb: str,
    arguments: Sequence[Word],
    command: Sequence[Word],
    options: dict[str, Option],
) -> Answer:
    outcome = answerer(command_line(verb, "json", arguments, command, options))
    answer, output = _split_answer(outcome.output.decode(errors="replace"), verb)
    if command:
        sys.stdout.write(output)
        lines = outcome.messages.splitlines(keepends=True)
        sys.stderr.writelines(line for line in lines if not line.startswith(_PREFIX))
    if answer is None:
        raise refusal(verb, outcome)
    return checked(answer, outcome.status, ran_a_program=bool(command or options.get("run")))


def command_line(
    verb: str,
    form: str,
    arguments: Sequence[Word],
    command: Sequence[Word],
    options: dict[str, Option],
) -> list[str]:
    if "format" in options:
        raise UsageError(f"this always asks for {form.upper()}, so it takes no format")
    return [verb, f"--format={form}", *flags(options), *_operands(verb, arguments, command)]


def checked(answer: Answer, status: int, ran_a_program: bool) -> Answer:
    """Warnings point three calls up, at the user's line."""
    if status != 0:
        raise _failure(answer, status, ran_a_program)
    for warning in answer.warnings:
        warnings.warn(warning, stacklevel=4)
    return answer


def flags(options: dict[str, Option]) -> Iterator[str]:
    for name, given in options.items():
        flag = "--" + name.rstrip("_").replace("_", "-")
        for value in (
            given if isinstance(given, Sequence) and not isinstance(given, str) else [given]
        ):
            if value is True:
                yield flag
            elif isinstance(value, timedelta):
                yield f"{flag}={value // timedelta(microseconds=1)}us"
            elif isinstance(value, os.PathLike):
                yield f"{flag}={os.fspath(value)}"
            elif value is not None and value is not False:
                yield f"{flag}={value}"


def _operands(verb: str, arguments: Sequence[Word], command: Sequence[Word]) -> list[str]:
    """An argument that starts with a dash must become neither an option nor a program."""
    words = [os.fspath(argument) for argument in arguments]
    if isinstance(command, str) or (command and verb not in _RUN_A_COMMAND):
        raise UsageError("command is a list of words, and only record and monitor take it")
    if verb not in _RUN_A_COMMAND:
        return ["--", *words]
    logs = [f"./{word}" if word.startswith("-") else word for word in words]
    return [*logs, "--", *(os.fspath(word) for word in command)] if command else logs


def start(words: list[str], **how: Any) -> subprocess.Popen[bytes]:
    path, pipe = program(), subprocess.PIPE
    try:
        return subprocess.Popen([path, *words], stdout=pipe, stderr=pipe, **how)
    except OSError as error:
        raise Error(f"cannot run {path}: {error.strerror}") from error


def end(process: subprocess.Popen[bytes]) -> None:
    """Unlike a kill, this lets it stop its own children and remove its temporary files."""
    process.terminate()
    try:
        process.communicate(timeout=_SECONDS_TO_END)
    except subprocess.TimeoutExpired:
        process.kill()


def execute(words: list[str]) -> Outcome:
    with start(words) as process:
        try:
            output, messages = process.communicate()
        except BaseException:
            end(process)
            raise
    return Outcome(process.returncode, output, messages.decode(errors="replace"))


def answer_of(found: dict[str, Any]) -> Answer:
    answer = Answer(found.get("tables", {}))
    answer.verb, answer.notes, answer.row_counts = (
        found["verb"],
        found["notes"],
        found["row_counts"],
    )
    answer.warnings = [
        AnswerWarning(w["message"], w["code"], w["count"]) for w in found["warnings"]
    ]
    return answer


def _split_answer(output: str, verb: str) -> tuple[Answer | None, str]:
    """The answer, if there is one, and what a program printed before it."""
    at = output.rfind(f'{{"schema": 1, "verb": "{verb}"')
    try:
        found = json.loads(output[at:] if at >= 0 else "")
    except ValueError:
        return None, output
    return answer_of(found), output[:at]


def refusal(verb: str, outcome: Outcome) -> Error:
    status, lines = outcome.status, outcome.messages.splitlines(keepends=True)
    if status == 0:
        return UsageError(
            f"'{verb}' gave no tables; it must be a verb, with an output file if it writes one"
        )
    if status < 0:
        return Error(f"gpuscope was ended by signal {-status}", status)
    ours = [line[len(_PREFIX) :] for line in lines if line.startswith(_PREFIX)]
    message = (ours[-1] if ours else "".join(lines)).strip()
    kind = UsageError if status == _USAGE else Error
    return kind(message or f"gpuscope exited with status {status}", status)


def _failure(answer: Answer, status: int, ran_a_program: bool) -> Error:
    reasons = [str(warning) for warning in answer.warnings]
    if ran_a_program:
        return Error(
            "; ".join(reasons) or f"the program exited with status {status}", status, answer
        )
    reasons += [_regression(row) for row in answer.get("gate", []) if row["failed"]]
    kind = GateError if status == _GATE else Error
    return kind("; ".join(reasons) or f"{answer.verb} exited with status {status}", status, answer)


def _regression(row: dict[str, Any]) -> str:
    rise = "from nothing" if row["change_pct"] is None else f"by {row['change_pct']:.1f}%"
    return f"{row['measure']} rose {rise}, above the limit of {row['limit_pct']:g}%"
