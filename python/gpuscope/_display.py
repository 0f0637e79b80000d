"""How answers and reports look in a notebook. Whatever a capture holds is escaped."""

from __future__ import annotations

from html import escape
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._command import Answer, Rows

SHOWN_ROWS = 20
_LONGEST_NAME, _LONGEST_TEXT = 60, 400
_UNITS = {
    "_ns": (1000, ["ns", "µs", "ms", "s"]),
    "_bytes": (1024, ["B", "KiB", "MiB", "GiB", "TiB"]),
}
_LEFT = "text-align:left"


class Report:
    """The page of `gpuscope report`; `html` is all of it."""

    html: str

    def __init__(self, html: str):
        self.html = html

    def __repr__(self) -> str:
        return f"<gpuscope.Report of {len(self.html):,} characters>"

    def _repr_html_(self) -> str:
        # Without a base, the page's links to its own sections would lead to the notebook's address.
        page = self.html.replace("<head>", '<head><base href="about:srcdoc">', 1)
        return (
            '<iframe title="gpuscope report" sandbox="allow-scripts" '
            'style="width:100%;height:720px;border:1px solid #8884;box-sizing:border-box" '
            f'srcdoc="{escape(page)}"></iframe>'
        )


def _number(column: str, value: float) -> str:
    for suffix, (step, units) in _UNITS.items():
        if column.endswith(suffix):
            power = sum(abs(value) >= step**n for n in range(1, len(units)))
            scaled = value / step**power
            return f"{scaled:{'.0f' if abs(scaled) >= 100 else '.3g'}} {units[power]}"
    if column.endswith("_pct"):
        return f"{value:.1f}%"
    return str(value) if isinstance(value, int) else f"{value:.4g}"


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def _is_prose(column: str, value: Any) -> bool:
    is_long = isinstance(value, str) and " " in value and len(value) > _LONGEST_NAME
    return is_long and not column.endswith("name")


def _cell(column: str, value: Any, style: str = "white-space:nowrap") -> str:
    """The tooltip has what was rounded or cut."""
    if value is None:
        return f'<td style="{style}">-</td>'
    if isinstance(value, (int, float)) and not isinstance(value, bool):
        return f'<td style="{style}" title="{value}">{_number(column, value)}</td>'
    text = ", ".join(value) if isinstance(value, list) else str(value)
    is_prose = _is_prose(column, text)
    shown = shorten(text, _LONGEST_TEXT if is_prose else _LONGEST_NAME)
    style = f"{_LEFT};{'min-width:24em' if is_prose else 'white-space:nowrap'}"
    tooltip = "" if shown == text else f' title="{escape(shorten(text, 5 * _LONGEST_TEXT))}"'
    return f'<td style="{style}"{tooltip}>{escape(shown)}</td>'


def telling_columns(rows: Rows) -> list[str]:
    """Without those that are unknown throughout, or the whole name beside a short one."""
    known = [column for column in rows[0] if any(row.get(column) is not None for row in rows)]
    return [column for column in known if column != "name" or "short_name" not in known]


def _record(row: dict[str, Any]) -> str:
    body = "".join(
        f'<tr><th style="{_LEFT};width:10em">{escape(column)}</th>'
        f"{_cell(column, row[column], _LEFT)}</tr>"
        for column in telling_columns([row])
    )
    return f'<table class="dataframe" style="margin-left:0;width:100%">{body}</table>'


def _table(name: str, rows: Rows, count: int) -> str:
    shown = rows[:SHOWN_ROWS]
    extent = f"{len(shown)} of {count:,}" if count > len(shown) else f"{count}"
    title = f"<p><b>{escape(name)}</b> · {extent} {'row' if count == 1 else 'rows'}</p>"
    if not shown:
        return title
    columns = telling_columns(shown) or list(shown[0])
    # Side by side, several paragraphs would push each other off the screen.
    if any(sum(_is_prose(*cell) for cell in row.items()) > 2 for row in shown):
        return title + "".join(_record(row) for row in shown)
    head = ""
    for column in columns:
        is_text = any(isinstance(row.get(column), (str, list, bool)) for row in shown)
        head += f'<th style="{_LEFT if is_text else ""}">{escape(column)}</th>'
    body = "".join(
        f"<tr>{''.join(_cell(column, row.get(column)) for column in columns)}</tr>" for row in shown
    )
    return (
        f'{title}<div style="overflow-x:auto"><table class="dataframe" style="margin-left:0">'
        f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>"
    )


def answer_html(answer: Answer) -> str:
    parts = [
        f"<p><b>Warning:</b> {escape(f'{warning} [{warning.code}]')}</p>"
        for warning in answer.warnings
    ]
    for name, rows in answer.items():
        parts.append(_table(name, rows, answer.row_counts.get(name, len(rows))))
    parts += [f'<p style="opacity:0.75">{escape(note)}</p>' for note in answer.notes]
    # These classes keep MathJax from reading the dollars in a name as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
