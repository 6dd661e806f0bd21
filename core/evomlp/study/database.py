"""The SQLite file under a store: rows that are only ever added, each with a checksum.

It uses a rollback journal, because WAL does not work on network disks. It has no index, since damage to one could
hide a row; a tally of the rows shows when one has vanished.
"""

import hashlib
import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from evomlp.errors import InputError
from evomlp.files import draft_of, replacing

VERSION = 2
Row = dict[str, Any]

_APPLICATION_ID = int.from_bytes(b"emlp")
_TABLES = {
    "plans": "CREATE TABLE plans (id INTEGER PRIMARY KEY, created TEXT, record TEXT, checksum TEXT)",
    "runs": "CREATE TABLE runs (id INTEGER PRIMARY KEY, cell TEXT, run INTEGER, search TEXT, plan TEXT, reads TEXT, "
    "error TEXT, evaluations INTEGER, seconds REAL, scores TEXT, details TEXT, encoding TEXT, environment TEXT, "
    "curve BLOB, fitted BLOB, weights BLOB, checksum TEXT)",
    "tally": "CREATE TABLE tally (plans INTEGER, runs INTEGER)",
}
_FORMAT_1_RUNS = """
CREATE TEMP VIEW runs AS SELECT rowid AS id, cell, run, '' AS search, '' AS plan, '{}' AS reads, error, evaluations,
    seconds, scores, details, (SELECT text FROM texts WHERE digest = encoding) AS encoding,
    (SELECT text FROM texts WHERE digest = environment) AS environment, curve, fitted, weights FROM main.runs
"""
_ROWS_AT_ONCE = 64  # A reader holds a lock while it fetches, and must not keep the writer waiting.
_PAGE_BYTES = 4096


class StoreError(OSError):
    """The disk refused. What was stored before is intact."""


class Damaged(InputError):
    """The file cannot be read as it is."""


class Database:
    """Opens a file of any released format. `faults` gathers the rows found damaged, as far as they can be read."""

    def __init__(self, path: Path) -> None:
        self.path, self.version = path, VERSION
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
        self.connection.close()

    def add(self, table: str, rows: Iterable[Row]) -> None:
        """Adds the rows in one transaction, numbering them from the tally."""
        with self._explained(), self.connection:
            count = self.count(table)
            for given in rows:
                count += 1
                row = given | {"id": count}
                row["checksum"] = _checksum(row)
                query = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
                self.connection.execute(query, list(row.values()))
            self.connection.execute(f"UPDATE tally SET {table} = ?", [count])

    def count(self, table: str) -> int:
        """The number of the table's last row. Raises Damaged if the tally cannot be right."""
        query = f"SELECT {table} AS n FROM tally" if self.version > 1 else f"SELECT max(id) AS n FROM {table}"
        found = [row["n"] or 0 for row in self._fetch(query)]
        if len(found) != 1 or not isinstance(found[0], int) or not 0 <= found[0] < self.path.stat().st_size:
            raise self._damaged("its tally of rows is wrong")
        # One query, so that a study that is still running cannot add a row between the two readings.
        past_the_tally = f"SELECT id FROM {table} WHERE id > (SELECT {table} FROM tally) LIMIT 1"
        if self.version > 1 and self._fetch(past_the_tally):
            raise self._damaged(f"its tally of {table} is wrong")
        return found[0]

    def row(self, table: str, number: int) -> Row:
        for row in self._fetch(f"SELECT * FROM {table} WHERE id = ?", number):
            if self._is_sound(row):
                return row
        raise self._damaged(f"row {number} of its {table} fails its checksum")

    def sound_rows(self, table: str, count: int) -> Iterator[Row]:
        """The rows up to number `count`. Any that is missing or fails its checksum goes to `faults` instead."""
        for first in range(1, count + 1, _ROWS_AT_ONCE):
            numbers = range(first, min(first + _ROWS_AT_ONCE, count + 1))
            found = {row["id"]: row for row in self._readable(table, numbers)}
            for number in numbers:
                if number in found and self._is_sound(found[number]):
                    yield found[number]
                elif self.version > 1:  # Format 1 deleted failed runs, and so has gaps.
                    self.faults[table].append(found.get(number, {}))

    def check_pages(self) -> None:
        """Raises Damaged if SQLite's own structure is unsound, as writing would then spread the damage."""
        verdict = self._fetch("PRAGMA quick_check(1)")[0]["quick_check"]
        if verdict != "ok":
            raise self._damaged(" ".join(verdict.split()))

    def _readable(self, table: str, numbers: range) -> list[Row]:
        try:
            return self._fetch(f"SELECT * FROM {table} WHERE id >= ? AND id < ?", numbers.start, numbers.stop)
        except Damaged:
            if self.version == 1:
                raise
            if len(numbers) == 1:
                return []
            return [row for number in numbers for row in self._readable(table, range(number, number + 1))]

    def _is_sound(self, row: Row) -> bool:
        return self.version == 1 or row["checksum"] == _checksum(row)

    def _check_format(self) -> None:
        if not self.path.stat().st_size:
            raise self._damaged("it is empty")
        header = self._fetch("SELECT * FROM pragma_application_id, pragma_user_version")[0]
        schema = {row["name"]: row["sql"] for row in self._fetch("SELECT name, sql FROM sqlite_master")}
        self.version, is_ours = header["user_version"], header["application_id"] == _APPLICATION_ID
        if not is_ours and schema != _TABLES:
            raise InputError(f"{self.path} is a database, but not an evomlp study; use another folder")
        if is_ours and self.version > VERSION:
            raise InputError(f"{self.path} has format {self.version} and this evomlp reads up to {VERSION}; upgrade it")
        if self.version == 1 and "texts" in schema:
            self._fetch(_FORMAT_1_RUNS)
        elif not is_ours or self.version != VERSION or any(schema.get(name) != sql for name, sql in _TABLES.items()):
            raise self._damaged("its header has changed")

    def _fetch(self, query: str, *values: object) -> list[Row]:
        """All rows at once, as an open cursor would block the writer."""
        with self._explained():
            cursor = self.connection.execute(query, values)
            names = [column[0] for column in cursor.description or ()]
            return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]

    def _damaged(self, cause: object) -> Damaged:
        return Damaged(f"{self.path} is damaged ({cause!s:.200})")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, UnicodeError, MemoryError) as error:
            name = getattr(error, "sqlite_errorname", "")
            if name.startswith("SQLITE_IOERR") and name.endswith("LOCK"):
                raise no_locks(self.path.parent) from error
            if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
                raise StoreError(
                    f"cannot write {self.path}: the disk is full or failing ({error}). "
                    "Finished runs are safe; free some space and run the same command again."
                ) from error
            if name.startswith(("SQLITE_BUSY", "SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_PERM")):
                raise StoreError(f"cannot use {self.path}: {error}") from error
            raise self._damaged(error) from error


def no_locks(folder: Path) -> StoreError:
    return StoreError(
        f"the filesystem of {folder} does not lock files, which a study needs to keep its store whole. "
        "Use a folder on another disk, such as a local one, and copy it afterwards."
    )


@contextmanager
def creating(path: Path) -> Iterator[Database]:
    """An empty database that takes the path's place once it is filled. So a store is never empty unless damaged."""
    with replacing(path) as draft:
        draft.write_bytes(_empty_database())
        with closing(Database(draft)) as database:
            database.connection.execute("PRAGMA journal_mode = OFF")
            yield database
        path.with_name(f"{path.name}-journal").unlink(missing_ok=True)  # It would be played into the new file.


def salvage(path: Path, into: Database) -> None:
    """Copies every row whose checksum holds, whatever has become of the file's header and tally."""
    with draft_of(path.with_name("salvage")) as copy, suppress(Damaged):
        shutil.copy(path, copy)
        with copy.open("r+b") as stream:
            stream.write(_empty_database()[:_PAGE_BYTES])
            stream.seek(28)
            stream.write(bytes(4))  # Without a number of pages, SQLite goes by the file's size.
        with closing(Database(copy)) as damaged:
            for table in ("plans", "runs"):
                most = path.stat().st_size // 64  # A row's checksum alone takes that many bytes.
                with suppress(Damaged):
                    most = min(most, damaged.count(table))
                into.add(table, damaged.sound_rows(table, most))


def stated_version(path: Path) -> int:
    """The format that a file's header states, even if SQLite can no longer open the file."""
    with path.open("rb") as stream:
        header = stream.read(72)
    return int.from_bytes(header[60:64]) if int.from_bytes(header[68:72]) == _APPLICATION_ID else VERSION


def _empty_database() -> bytes:
    with closing(sqlite3.connect(":memory:")) as connection:
        settings = {"page_size": _PAGE_BYTES, "application_id": _APPLICATION_ID, "user_version": VERSION}
        statements = [f"PRAGMA {name} = {value}" for name, value in settings.items()]
        connection.executescript(";".join([*statements, *_TABLES.values(), "INSERT INTO tally VALUES (0, 0)"]))
        return connection.serialize()


def _checksum(row: Row) -> str:
    digest = hashlib.sha256()
    for name, value in sorted(row.items()):
        if name != "checksum":
            content = value if isinstance(value, bytes) else str(value).encode()
            digest.update(f"{name} {type(value).__name__} {len(content)} ".encode() + content)
    return digest.hexdigest()
