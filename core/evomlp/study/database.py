"""The SQLite file under a store: rows that are only ever added, each with a checksum.

It uses a rollback journal, because WAL does not work on network disks. It has no index, since
damage to one could hide a row. A tally of the rows shows when one has vanished.
"""

import hashlib
import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from evomlp.errors import InputError
from evomlp.study.migration import run_from_format_1
from evomlp.system.files import draft_of, replacing

VERSION = 2
Row = dict[str, Any]

_APPLICATION_ID = int.from_bytes(b"emlp")
_TABLES = {
    "plans": "CREATE TABLE plans (id INTEGER PRIMARY KEY, created TEXT, record TEXT, "
    "checksum TEXT)",
    "runs": "CREATE TABLE runs (id INTEGER PRIMARY KEY, cell TEXT, run INTEGER, search TEXT, "
    "plan TEXT, reads TEXT, error TEXT, evaluations INTEGER, seconds REAL, scores TEXT, "
    "details TEXT, text TEXT, environment TEXT, arrays BLOB, checksum TEXT)",
    "tally": "CREATE TABLE tally (plans INTEGER, runs INTEGER)",
}
_FORMAT_1_RUNS = """
CREATE TEMP VIEW runs AS SELECT
    rowid AS id, cell, run, error, evaluations, seconds, scores, details, curve, fitted, weights,
    (SELECT text FROM texts WHERE digest = encoding) AS text,
    (SELECT text FROM texts WHERE digest = environment) AS environment
FROM main.runs
"""
_ROWS_AT_ONCE = 64  # A reader holds a lock while it fetches, and must not keep the writer waiting.
_PAGE_BYTES = 4096
_CHECKSUM_BYTES = 64
# Where SQLite's header keeps these numbers.
_PAGE_COUNT_AT, _USER_VERSION_AT, _APPLICATION_ID_AT = 28, 60, 68


class StoreError(OSError):
    """The disk refused. What was stored before is intact."""


class Damaged(InputError):
    """The file cannot be read as it is."""


class Database:
    """Opens a file of any released format, and gives its rows in today's.

    Attributes:
        faults: By table, the rows that were found damaged, as far as they can be read.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.version = VERSION
        self.faults: dict[str, list[Row]] = {"plans": [], "runs": []}
        with self._explained():
            self.connection = sqlite3.connect(path, timeout=60)
        self.connection.text_factory = lambda text: text.decode(errors="replace")
        try:
            self._check_format()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Closes the file."""
        self.connection.close()

    def add(self, table: str, rows: Iterable[Row]) -> None:
        """Adds the rows in one transaction, and numbers them from the tally."""
        with self._explained(), self.connection:
            count = self.count(table)
            for given in rows:
                count += 1
                row = given | {"id": count}
                row["checksum"] = _checksum(row)
                marks = ", ".join("?" * len(row))
                query = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks})"
                self.connection.execute(query, list(row.values()))
            self.connection.execute(f"UPDATE tally SET {table} = ?", [count])

    def count(self, table: str) -> int:
        """Returns the number of the table's last row, or raises Damaged if the tally is wrong."""
        if self.version == 1:
            rows = self._fetch(f"SELECT max(id) AS n FROM {table}")
        else:
            rows = self._fetch(f"SELECT {table} AS n FROM tally")
        count = (rows[0]["n"] or 0) if len(rows) == 1 else None
        if not isinstance(count, int) or not 0 <= count < self.path.stat().st_size:
            raise self._damaged("its tally of rows is wrong")
        # This is one query, so a study that is still running cannot add a row between its halves.
        past_the_tally = f"SELECT id FROM {table} WHERE id > (SELECT {table} FROM tally) LIMIT 1"
        if self.version > 1 and self._fetch(past_the_tally):
            raise self._damaged(f"its tally of {table} is wrong")
        return count

    def row(self, table: str, number: int) -> Row:
        """Returns one row, or raises Damaged."""
        for row in self._fetch(f"SELECT * FROM {table} WHERE id = ?", number):
            if self._is_sound(row):
                return self._in_todays_format(table, row)
        raise self._damaged(f"row {number} of its {table} fails its checksum")

    def sound_rows(self, table: str, count: int) -> Iterator[Row]:
        """Yields the rows up to number `count`. One that is missing or damaged goes to `faults`."""
        for first in range(1, count + 1, _ROWS_AT_ONCE):
            numbers = range(first, min(first + _ROWS_AT_ONCE, count + 1))
            rows = {row["id"]: row for row in self._readable(table, numbers)}
            for number in numbers:
                if number in rows and self._is_sound(rows[number]):
                    yield self._in_todays_format(table, rows[number])
                elif self.version > 1:  # Format 1 deleted failed runs, and so has gaps.
                    self.faults[table].append(rows.get(number, {}))

    def check_pages(self) -> None:
        """Raises Damaged if SQLite's own structure is unsound, as writing would spread that."""
        verdict = self._fetch("PRAGMA quick_check(1)")[0]["quick_check"]
        if verdict != "ok":
            raise self._damaged(" ".join(verdict.split()))

    def _readable(self, table: str, numbers: range) -> list[Row]:
        """Returns those of the rows that can be read, trying one by one if need be."""
        query = f"SELECT * FROM {table} WHERE id >= ? AND id < ?"
        try:
            return self._fetch(query, numbers.start, numbers.stop)
        except Damaged:
            if self.version == 1:
                raise
        rows = []
        for number in numbers:
            with suppress(Damaged):
                rows += self._fetch(query, number, number + 1)
        return rows

    def _is_sound(self, row: Row) -> bool:
        return self.version == 1 or row["checksum"] == _checksum(row)

    def _in_todays_format(self, table: str, row: Row) -> Row:
        if self.version > 1 or table != "runs":
            return row
        try:
            return run_from_format_1(row)
        except (TypeError, ValueError) as error:
            raise self._damaged(error) from error

    def _check_format(self) -> None:
        if not self.path.stat().st_size:
            raise self._damaged("it is empty")
        header = self._fetch("SELECT * FROM pragma_application_id, pragma_user_version")[0]
        tables = self._fetch("SELECT name, sql FROM sqlite_master")
        schema = {table["name"]: table["sql"] for table in tables}
        self.version = header["user_version"]
        is_ours = header["application_id"] == _APPLICATION_ID
        if not is_ours and schema != _TABLES:
            raise InputError(
                f"{self.path} is a database, but not an evomlp study; use another folder"
            )
        if is_ours and self.version > VERSION:
            raise InputError(
                f"{self.path} has format {self.version} and this evomlp reads up to {VERSION}; "
                "upgrade it"
            )
        if self.version == 1 and "texts" in schema:
            self._fetch(_FORMAT_1_RUNS)
        elif not (is_ours and self.version == VERSION and _TABLES.items() <= schema.items()):
            raise self._damaged("its header has changed")

    def _fetch(self, query: str, *values: object) -> list[Row]:
        """Returns all rows at once, as an open cursor would block the writer."""
        with self._explained():
            cursor = self.connection.execute(query, values)
            names = [column[0] for column in cursor.description or ()]
            return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]

    def _damaged(self, cause: object) -> Damaged:
        return Damaged(f"{self.path} is damaged ({cause!s:.200})")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Raises SQLite's errors as those that a user can act on."""
        try:
            yield
        except (sqlite3.DatabaseError, UnicodeError, MemoryError) as error:
            name = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_")
            if name.startswith("IOERR") and name.endswith("LOCK"):
                raise no_locks(self.path.parent) from error
            if name.startswith(("FULL", "IOERR")):
                raise StoreError(
                    f"cannot write {self.path}: the disk is full or failing ({error}). "
                    "Finished runs are safe; free some space and run the same command again."
                ) from error
            if name.startswith(("BUSY", "READONLY", "CANTOPEN", "PERM")):
                raise StoreError(f"cannot use {self.path}: {error}") from error
            raise self._damaged(error) from error


def no_locks(folder: Path) -> StoreError:
    """Returns the error for a folder on a filesystem that cannot lock files."""
    return StoreError(
        f"the filesystem of {folder} does not lock files, which a study needs to keep its store "
        "whole. Use a folder on another disk, such as a local one, and copy it afterwards."
    )


@contextmanager
def creating(path: Path) -> Iterator[Database]:
    """Yields an empty database, which takes the path's place once it is filled."""
    with replacing(path) as draft:
        draft.write_bytes(_empty_database())
        with closing(Database(draft)) as database:
            database.connection.execute("PRAGMA journal_mode = OFF")
            yield database
        # The old file's journal would be played into the new one.
        path.with_name(f"{path.name}-journal").unlink(missing_ok=True)


def salvage(path: Path, into: Database) -> None:
    """Copies every row whose checksum holds, whatever has become of the header and the tally."""
    with draft_of(path.with_name("salvage")) as copy, suppress(Damaged):
        shutil.copy(path, copy)
        with copy.open("r+b") as stream:
            stream.write(_empty_database()[:_PAGE_BYTES])
            stream.seek(_PAGE_COUNT_AT)
            stream.write(bytes(4))  # Without a number of pages, SQLite goes by the file's size.
        with closing(Database(copy)) as damaged:
            for table in ("plans", "runs"):
                most_rows = path.stat().st_size // _CHECKSUM_BYTES
                with suppress(Damaged):
                    most_rows = min(most_rows, damaged.count(table))
                into.add(table, damaged.sound_rows(table, most_rows))


def stated_version(path: Path) -> int:
    """Returns the format that a file's header states, even if SQLite can no longer open it."""
    with path.open("rb") as stream:
        header = stream.read(100)
    if int.from_bytes(header[_APPLICATION_ID_AT:][:4]) != _APPLICATION_ID:
        return VERSION
    return int.from_bytes(header[_USER_VERSION_AT:][:4])


def _empty_database() -> bytes:
    settings = {
        "page_size": _PAGE_BYTES,
        "application_id": _APPLICATION_ID,
        "user_version": VERSION,
    }
    statements = [f"PRAGMA {name} = {value}" for name, value in settings.items()]
    statements += [*_TABLES.values(), "INSERT INTO tally VALUES (0, 0)"]
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(";".join(statements))
        return connection.serialize()


def _checksum(row: Row) -> str:
    digest = hashlib.sha256()
    for name, value in sorted(row.items()):
        if name != "checksum":
            content = value if isinstance(value, bytes) else str(value).encode()
            digest.update(f"{name} {type(value).__name__} {len(content)} ".encode() + content)
    return digest.hexdigest()
