"""Tools, from what `gpuscope verbs` says; and a call's arguments, from and to a command line."""

from __future__ import annotations

import re
import shlex
from dataclasses import dataclass
from typing import Any

from .._command import run
from .._errors import UsageError

Arguments = dict[str, Any]

DEFAULT_ROWS = 20
_PATHS = ("CAPTURE", "FILE", "FOLDER", "DIR")
# These write, open a browser, or are the server's to choose.
_WITHHELD = ("--output", "--interactive", "--format")
# Every tool repeats the shared options, so they are explained once: by the skill, or here.
_SHARED_HELP = {"limit": f"rows per table ({DEFAULT_ROWS})", "columns": "A,B"}


def _is_offered(option: dict[str, Any]) -> bool:
    return option["name"] not in _WITHHELD and (
        option["group"] != "Reading" or option["value"] in _PATHS
    )


def _key(flag: str) -> str:
    return flag[2:].replace("-", "_")


def _option_schema(key: str, option: dict[str, Any]) -> dict[str, Any]:
    value = option["value"]
    schema: dict[str, Any] = {"type": "string"}
    if value is None:
        schema = {"type": "boolean"}
    elif option["choices"]:
        schema["enum"] = option["choices"]
    elif value == "N":
        schema = {"type": ["integer", "string"]}
    elif option["group"] is None and "PATTERN" in value:
        schema = {"type": ["string", "array"], "items": schema}
    if option["group"] is None:
        schema["description"] = f"{value}: {option['help']}" if value else option["help"]
    elif key in _SHARED_HELP:
        schema["description"] = _SHARED_HELP[key]
    return schema


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    argument: str | None  # its key, such as "kernel"
    options: dict[str, dict[str, Any]]  # rows of the table `options`, by key
    takes_captures: bool
    uses_profile: bool

    def schema(self) -> dict[str, Any]:
        required: dict[str, Any] = {}
        if self.argument:
            required[self.argument] = {"type": "string"}
        if self.takes_captures:
            required["captures"] = {"type": "array", "items": {"type": "string"}}
        optional = {key: _option_schema(key, option) for key, option in self.options.items()}
        return {"type": "object", "properties": required | optional, "required": list(required)}

    def check(self, given: Arguments) -> Arguments:
        """Without nulls. gpuscope itself judges the values."""
        given = {key: value for key, value in given.items() if value is not None}
        schema = self.schema()
        for key, value in given.items():
            if key not in schema["properties"]:
                known = ", ".join(schema["properties"]) or "none"
                raise UsageError(f"{self.name} has no argument '{key}'; it has {known}")
            is_switch = schema["properties"][key]["type"] == "boolean"
            values = value if isinstance(value, list) and key != self.argument else [value]
            kinds = (bool,) if is_switch else (str, int, float)
            if any(type(one) not in kinds for one in values):
                raise UsageError(f"'{key}' must be {'true or false' if is_switch else 'text'}")
        for key in schema["required"]:
            if given.get(key, []) == []:
                raise UsageError(f"{self.name} needs '{key}'")
        return given

    def names_paths(self, key: str) -> bool:
        return key == "captures" or (key in self.options and self.options[key]["value"] in _PATHS)

    def parse(self, words: list[str]) -> Arguments | None:
        """The words after the verb, as arguments; None if they are no call of this tool."""
        found: Arguments = {}
        operands: list[str] = []
        rest = iter(words)
        for word in rest:
            flag, equals, value = word.partition("=")
            if not word.startswith("--"):
                operands.append(word)
            elif (key := _key(flag)) not in self.options:
                return None
            elif self.options[key]["value"] is None:
                found[key] = True
            else:
                found.setdefault(key, []).append(value if equals else next(rest, ""))
        for key, values in found.items():
            if values is not True and len(values) == 1:
                found[key] = values[0]
        if self.argument and not operands:
            return None
        argument = {self.argument: operands.pop(0)} if self.argument else {}
        return {**argument, "captures": operands, **found}


def _tool(verb: dict[str, Any], options: list[dict[str, Any]]) -> Tool:
    argument = verb["argument"] and verb["argument"].lower()
    offered = {_key(row["name"]): row for row in options if _is_offered(row)}
    offered.pop(argument, None)  # a filter of the same name would add nothing to it
    # What the help says of text, or of an option that is withheld, would mislead.
    sentences = re.split(r"(?<=\.)\s+", verb["description"])
    kept = [one for one in sentences if not any(word in one for word in (*_WITHHELD, "As text"))]
    tables = f" Tables: {', '.join(verb['tables'])}." if verb["tables"] else ""
    return Tool(
        verb["name"],
        f"{verb['brief'][0].upper()}{verb['brief'][1:]}. {' '.join(kept)}{tables}",
        argument,
        offered,
        takes_captures=True,
        uses_profile=verb["uses_profile"],
    )


def find_tools() -> dict[str, Tool]:
    described = run("verbs")
    return {
        verb["name"]: _tool(verb, [r for r in described["options"] if r["verb"] == verb["name"]])
        for verb in described["verbs"]
        if verb["only_reads"]
    }


def call_of(command: str, tools: dict[str, Tool]) -> tuple[str, Arguments] | None:
    """A command line such as "gpuscope gaps trace.json --step 3", if a tool can do that."""
    try:
        _, verb, *words = shlex.split(command)
    except ValueError:
        return None
    arguments = tools[verb].parse(words) if verb in tools else None
    return None if arguments is None else (verb, arguments)
