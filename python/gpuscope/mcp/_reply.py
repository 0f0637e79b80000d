"""An answer as an agent gets it: small, with what was cut and what to ask next."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from .._command import Answer, Rows
from .._display import shorten, telling_columns
from ._tools import Arguments, Tool, call_of

_LONGEST_NAME, _LONGEST_TEXT, _LONGEST_NOTE, _LONGEST_CALL = 120, 600, 1000, 600
_MOST_CALLS, _MORE_ROWS = 4, 100
# For an answer that suggests too little itself.
_USUAL_NEXT = ("advise", "summary")


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _suggestions(answer: Answer, tools: dict[str, Tool]) -> Iterator[tuple[str, Arguments] | None]:
    """The commands that the answer itself names, and then questions about its first row."""
    # The rows of a query are not gpuscope's words.
    tables = [] if tools[answer.verb].argument == "query" else list(answer.values())
    for rows in tables:
        yield from (call_of(row["command"], tools) for row in rows if row.get("command"))
    for sentence in [*map(str, answer.warnings), *answer.notes]:
        yield from (call_of(found, tools) for found in re.findall("`(gpuscope [^`]+)`", sentence))
    first = next((rows[0] for rows in tables if rows), {})
    for tool in tools.values():
        subject = first.get("short_name" if tool.argument == "kernel" else tool.argument or "")
        if tool.argument and subject and tool.name != answer.verb:
            yield tool.name, {tool.argument: subject}


def next_calls(answer: Answer, given: Arguments, tools: dict[str, Tool]) -> list[Arguments]:
    # Two runs that were compared cannot be loaded together.
    captures = given["captures"] if tools[answer.verb].uses_profile else given["captures"][-1:]
    found = [
        (name, {**arguments, "captures": captures})
        for name, arguments in filter(None, _suggestions(answer, tools))
        if tools[name].uses_profile
    ]
    cut = [name for name, rows in answer.items() if len(rows) < answer.row_counts[name]]
    if cut and "limit" not in given:
        found.append((answer.verb, {**given, "table": cut[0], "limit": _MORE_ROWS}))
    usual = next(name for name in _USUAL_NEXT if name != answer.verb)
    calls: list[Arguments] = []
    for name, arguments in [*found, (usual, {"captures": captures})]:
        is_repeated = (name, arguments) == (answer.verb, given)
        if len(_json(captures)) > _LONGEST_CALL // 2:
            del arguments["captures"]  # the caller has them
        call = {"tool": name, "arguments": arguments}
        if not is_repeated and call not in calls and len(_json(call)) < _LONGEST_CALL:
            calls.append(call)
    return calls[:_MOST_CALLS]


def _value(value: Any, longest: int) -> Any:
    if isinstance(value, list):
        return [_value(item, longest) for item in value]
    if isinstance(value, float) and not value.is_integer():
        value = round(value) if abs(value) >= 1e6 else float(f"{value:.6g}")
    return shorten(value, longest) if isinstance(value, str) else value


def _thin(name: str, rows: Rows, longest: int | None, cut: list[str]) -> Rows:
    """`longest` is None unless the caller chose the columns; then some can go."""
    if not rows:
        return []
    columns = list(rows[0]) if longest else telling_columns(rows) or list(rows[0])
    unknown = [c for c in rows[0] if c not in columns and all(row[c] is None for row in rows)]
    if unknown:
        cut.append(f"{name}: null in these rows, and left out: {shorten(', '.join(unknown), 300)}")
    if len(columns) + len(unknown) < len(rows[0]):
        cut.append(f"{name}: the whole name is left out; `columns` gives it")
    lengths = {
        column: longest or (_LONGEST_NAME if column.endswith("name") else _LONGEST_TEXT)
        for column in columns
    }
    if any(isinstance(row[c], str) and len(row[c]) > lengths[c] for row in rows for c in columns):
        cut.append(
            f"{name}: text that ends in … is cut{'' if longest else '; `columns` gives more'}"
        )
    return [{column: _value(row[column], lengths[column]) for column in columns} for row in rows]


def reply(answer: Answer, calls: list[Arguments], has_columns: bool, most_characters: int) -> str:
    """JSON, shorter than `most_characters`. Rows give way first, and warnings last."""
    thinned: list[str] = []
    longest = most_characters // 4 if has_columns else None
    tables = {name: _thin(name, rows, longest, thinned) for name, rows in answer.items()}
    notes = [shorten(note, _LONGEST_NOTE) for note in answer.notes]
    warnings = [
        {"code": w.code, "count": w.count, "message": shorten(str(w), _LONGEST_NOTE)}
        for w in answer.warnings
    ]
    parts: list[tuple[str, list[Any], int, int]] = [
        *((f"rows of {name}", rows, answer.row_counts[name], 16) for name, rows in tables.items()),
        ("notes", notes, len(notes), 4),
        ("warnings", warnings, len(warnings), 1),
    ]
    while True:
        cut = [
            f"{len(kept)} of {count} {what}" for what, kept, count, _ in parts if len(kept) < count
        ]
        if cut:
            cut.append(
                "for the rest, choose a `table`, fewer `columns`, a `sort`, `limit` or filter"
            )
        whole = {"verb": answer.verb, "warnings": warnings, "notes": notes, "tables": tables}
        text = _json(
            {**whole, "row_counts": answer.row_counts, "cut": cut + thinned, "next": calls}
        )
        _, largest, _, _ = max(parts, key=lambda part: (len(_json(part[1])) - 2) * part[3])
        if len(text) < most_characters or not largest:
            return text
        del largest[len(largest) * 9 // 10 :]
