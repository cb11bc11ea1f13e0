"""Real databases, each as a function that stores a data frame as a table and runs a query."""

import json
import os
import shutil
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import duckdb
import polars as pl
import psycopg
import pytest

COLUMN_TYPES = {
    pl.Float64: "DOUBLE PRECISION",
    pl.Int64: "BIGINT",
    pl.String: "TEXT",
    pl.Boolean: "BOOLEAN",
    pl.Date: "DATE",
    pl.Time: "TIME",
    pl.Datetime("us"): "TIMESTAMP",
    pl.Datetime("us", "UTC"): "TIMESTAMPTZ",
    pl.List(pl.Float64): "DOUBLE PRECISION[]",
}


def quote(name):
    return '"' + name.replace('"', '""') + '"'


class Database:
    def __init__(self, dialect, connection):
        self.dialect, self.connection = dialect, connection

    def store(self, frame, table):
        columns = [f"{quote(name)} {COLUMN_TYPES[kind]}" for name, kind in frame.schema.items()]
        self.connection.execute(f"DROP TABLE IF EXISTS {quote(table)}")
        self.connection.execute(f"CREATE TABLE {quote(table)} ({', '.join(columns)})")
        if self.dialect == "duckdb":
            self.connection.from_arrow(frame.to_arrow()).to_view("staged")
            self.connection.execute(f"INSERT INTO {quote(table)} SELECT * FROM staged")
        elif self.dialect == "postgres":
            with self.connection.cursor().copy(f"COPY {quote(table)} FROM STDIN") as copy:
                for row in frame.rows():
                    copy.write_row(row)
        else:
            insert = f"INSERT INTO {quote(table)} VALUES ({', '.join('?' * frame.width)})"
            self.connection.executemany(insert, [map_cells(row) for row in frame.rows()])

    def query(self, sql):
        cursor = self.connection.execute(sql)
        return [column[0] for column in cursor.description], cursor.fetchall()


def map_cells(row):
    """SQLite has no arrays and no dates, so its users keep them as JSON and as ISO text."""
    cells = [json.dumps(cell) if isinstance(cell, list) else cell for cell in row]
    return [cell.isoformat() if hasattr(cell, "isoformat") else cell for cell in cells]


@pytest.fixture(scope="session")
def postgres():
    debian = [str(folder) for folder in Path("/usr/lib/postgresql").glob("*/bin")]
    if not (initdb := shutil.which("initdb", path=os.pathsep.join([*os.get_exec_path(), *debian]))):
        pytest.skip("needs PostgreSQL's initdb on PATH")
    # PostgreSQL refuses to run as root.
    options = {"user": "nobody" if os.geteuid() == 0 else None, "cwd": "/"}
    options |= {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with tempfile.TemporaryDirectory() as folder:
        if options["user"]:
            shutil.chown(folder, options["user"])
        setup = [initdb, "--no-sync", "--locale=C", "--encoding=UTF8", "--username=tests", folder]
        subprocess.run(setup, check=True, **options)
        serve = [Path(initdb).resolve().with_name("postgres"), "-F", "-D", folder, "-k", folder]
        with subprocess.Popen([*serve, "-h", ""], **options) as server:
            try:
                with connect(folder, server) as connection:
                    yield connection
            finally:
                server.terminate()


def connect(folder, server):
    while server.poll() is None:
        with suppress(psycopg.OperationalError):
            return psycopg.connect(host=folder, user="tests", dbname="postgres", autocommit=True)
        time.sleep(0.05)
    raise RuntimeError("PostgreSQL did not start")


@pytest.fixture(params=["duckdb", "sqlite", "postgres"])
def database(request):
    if request.param == "postgres":
        connection = request.getfixturevalue("postgres")
        connection.execute("SET TIME ZONE 'Pacific/Auckland'")
        yield Database("postgres", connection)
        return
    with closing(
        {"duckdb": duckdb, "sqlite": sqlite3}[request.param].connect(":memory:")
    ) as opened:
        if request.param == "duckdb":
            opened.execute("SET TimeZone = 'Pacific/Auckland'")
        yield Database(request.param, opened)
