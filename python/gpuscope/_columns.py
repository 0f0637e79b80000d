"""Reads the Arrow stream of `--format arrow`. pyarrow and pandas are imported when first needed."""

from __future__ import annotations

import importlib
import json
from typing import TYPE_CHECKING

from ._command import Answer, Outcome, answer_of

if TYPE_CHECKING:
    import pandas
    import pyarrow

_START, _END = b"\xff\xff\xff\xff", b"\xff\xff\xff\xff\0\0\0\0"
_KEY = b"gpuscope"


def require(name: str) -> None:
    try:
        importlib.import_module(name)
    except ImportError as error:
        message = f"this needs {name}: pip install 'gpuscope[pandas]'"
        raise ImportError(message, name=name) from error


def read(outcome: Outcome) -> tuple[pyarrow.Table, Answer] | None:
    """The table, and the rest of the answer; None unless the stream is there and whole."""
    import pyarrow

    if not (outcome.output.startswith(_START) and outcome.output.endswith(_END)):
        return None
    table = pyarrow.ipc.open_stream(pyarrow.py_buffer(outcome.output)).read_all()
    return table, answer_of(json.loads(table.schema.metadata[_KEY]))


def data_frame(table: pyarrow.Table, answer: Answer) -> pandas.DataFrame:
    import pandas
    import pyarrow

    types = {pyarrow.int64(): pandas.Int64Dtype(), pyarrow.bool_(): pandas.BooleanDtype()}
    frame = table.to_pandas(types_mapper=types.get, use_threads=False)
    for field, column in zip(table.schema, table.columns):
        if pyarrow.types.is_dictionary(field.type):
            names = frame[field.name].cat  # which sort in the order of their categories
            frame[field.name] = names.reorder_categories(names.categories.sort_values())
        elif pyarrow.types.is_large_list(field.type):
            frame[field.name] = pandas.Series(column.to_pylist(), dtype=object)
        elif field.metadata == {_KEY: b"json"}:
            values = [json.loads(text or "null") for text in column.to_pylist()]
            frame[field.name] = pandas.Series(values, dtype=object)
    frame.attrs.update(notes=answer.notes, row_counts=answer.row_counts)
    return frame
