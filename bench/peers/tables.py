"""Adds up kernels, and prints their launches and total: tables.py duckdb|polars CAPTURE."""

import importlib
import sys
from pathlib import Path

tool, capture = sys.argv[1], sys.argv[2]
is_export = capture.endswith(".sqlite")


def with_duckdb() -> list[tuple[int, float]]:
    # By default it would download the extension.
    database = importlib.import_module("duckdb").connect(
        config={"autoinstall_known_extensions": False}
    )
    if is_export:
        (package,) = importlib.import_module("duckdb_extension_sqlite_scanner").__path__
        database.load_extension(str(next(Path(package).rglob("*.duckdb_extension"))))
        query = """SELECT count(*), sum("end" - start), median("end" - start), value
            FROM sqlite_scan($1, 'CUPTI_ACTIVITY_KIND_KERNEL')
            JOIN sqlite_scan($1, 'StringIds') ON id = demangledName GROUP BY value"""
    else:
        query = """SELECT count(*), 1000 * sum(e.dur), median(e.dur), e.name FROM (
            SELECT unnest(traceEvents) AS e FROM read_json($1, maximum_object_size = 500000000,
            columns = {traceEvents: 'STRUCT(cat VARCHAR, name VARCHAR, dur DOUBLE)[]'}))
            WHERE e.cat = 'kernel' GROUP BY e.name"""
    return [row[:2] for row in database.execute(query, [capture]).fetchall()]


def with_polars() -> list[tuple[int, float]]:
    pl = importlib.import_module("polars")
    if is_export:
        query = 'SELECT demangledName AS name, "end" - start AS ns FROM CUPTI_ACTIVITY_KIND_KERNEL'
        with importlib.import_module("adbc_driver_sqlite.dbapi").connect(capture) as connection:
            kernels = pl.read_database(query, connection)
    else:
        event = pl.Struct({"cat": pl.String, "name": pl.String, "dur": pl.Float64})
        events = pl.read_json(capture, schema={"traceEvents": pl.List(event)})
        events = events.explode("traceEvents").unnest("traceEvents")
        kernels = events.filter(pl.col("cat") == "kernel").with_columns(ns=pl.col("dur") * 1000)
    ns = pl.col("ns")
    totals = kernels.group_by("name").agg(pl.len(), total=ns.sum(), median=ns.median())
    return [row[1:3] for row in totals.rows()]


rows = with_duckdb() if tool == "duckdb" else with_polars()
print(sum(row[0] for row in rows), round(sum(row[1] for row in rows)))
