"""The files that evomlp writes into a study's folder. It replaces or removes only those that nobody has changed."""

import hashlib
import itertools
import json
import logging
import shutil
import stat
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from evomlp.errors import as_valid_text
from evomlp.files import remove_dead_drafts, replacing

LIST_FILE = ".written-by-evomlp"

log = logging.getLogger("evomlp")


class Products:
    """The files below one folder. A hidden list there has the checksum of everything that evomlp has written.

    A file is entered in the list before it is written, so a kill at any moment leaves none that looks edited.
    `unwritten` gathers the files that could not be written, each of which has been named in a warning.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.unwritten: list[Path] = []
        self._checksums = defaultdict[str, set[str]](set)
        self._modes: dict[str, int] = {}
        self._current: set[str] = set()
        lines = (folder / LIST_FILE).read_bytes().splitlines() if (folder / LIST_FILE).is_file() else []
        for line in lines:
            with suppress(ValueError, TypeError):  # A kill may have cut a line short.
                name, checksum, mode = json.loads(line)
                self._take_in(name, checksum, mode)
        for parent in {folder, *((folder / name).parent for name in self._checksums)}:
            remove_dead_drafts(parent)

    def is_ours(self, name: str) -> bool:
        """Whether the file is there, just as evomlp once wrote it."""
        path = self.folder / name
        return path.is_file() and _checksum(path.read_bytes()) in self._checksums.get(name, ())

    def is_in_the_way(self, name: str, content: bytes | str) -> bool:
        """Whether writing this would destroy something of the user's."""
        path = self.folder / name
        return path.exists() and not self.is_ours(name) and not self._holds(name, _as_bytes(content))

    def write(self, name: str, content: bytes | str, like: Path | None = None) -> Path:
        """Writes a file. One that the user has changed is left in place, and this version goes beside it.

        A new file is no more open to others than the file `like`.
        """
        path, content = self.folder / name, _as_bytes(content)
        self._current.add(name)
        with self._naming_failure(path):
            if self.is_in_the_way(name, content):
                beside = self.write(Path(name).with_suffix(f".new{path.suffix}").as_posix(), content, like=path)
                log.warning("%s has your changes and is kept. The new version is %s.", path, beside)
                return beside
            path.parent.mkdir(parents=True, exist_ok=True)
            if _checksum(content) not in self._checksums[name]:
                self._enter(name, _checksum(content))
            if not self._holds(name, content):
                with replacing(path) as draft:
                    draft.touch(_mode(like) if like and like.is_file() else self._modes.get(name, 0o666))
                    draft.write_bytes(content)
        return path

    def write_in_place(self, name: str, content: bytes | str) -> Path:
        """As `write`, for a file that must keep its name. One that the user has changed moves to earlier/."""
        path = self.folder / name
        with self._naming_failure(path):
            if self.is_in_the_way(name, content):
                self.shelve([name], self.folder)
            if path not in self.unwritten:
                self.write(name, content)
        return path

    def shelve(self, names: Sequence[str], study: Path) -> None:
        """Moves files that may hold the user's changes to a new folder in the study's earlier/, and says so."""
        if not names:
            return
        with self._naming_failure(self.folder / names[0]):
            shelf = new_shelf(study) / self.folder.relative_to(study)
            for name in names:
                self.move(name, shelf)
            subject = self.folder / names[0] if len(names) == 1 else f"{len(names)} files in {self.folder}"
            log.warning("%s may have your changes. Kept in %s.", subject, shelf)

    def remove_others(self) -> None:
        """Removes what evomlp wrote earlier and no longer writes, so that no manuscript keeps old numbers."""
        for name in [name for name in self.names() if name not in self._current]:
            with self._naming_failure(self.folder / name):
                if self.is_ours(name):
                    (self.folder / name).unlink()
                else:
                    log.warning("%s has your changes and is kept, though it is out of date.", self.folder / name)

    def names(self) -> list[str]:
        """The files here that evomlp once wrote, changed or not."""
        return [name for name, checksums in self._checksums.items() if checksums and (self.folder / name).is_file()]

    def move(self, name: str, folder: Path) -> None:
        """Moves a file to the same place below another folder. The next file of its name here gets its mode."""
        source, target = self.folder / name, folder / name
        for parent in reversed(Path(name).parents):
            if not (folder / parent).exists():
                (folder / parent).mkdir(parents=True)
                with suppress(PermissionError):
                    shutil.copymode(self.folder / parent, folder / parent)
        is_ours = self.is_ours(name)
        if is_ours:
            _append(folder, [name, _checksum(source.read_bytes()), None])
        if source.is_file():
            self._enter(name, None, _mode(source))
        if source.is_symlink() and is_ours:  # The user's link stays, and the next version goes through it.
            shutil.copy2(source, target)
        else:
            source.rename(target)

    def _holds(self, name: str, content: bytes) -> bool:
        return (self.folder / name).is_file() and (self.folder / name).read_bytes() == content

    def _enter(self, name: str, checksum: str | None, mode: int | None = None) -> None:
        _append(self.folder, [name, checksum, mode])
        self._take_in(name, checksum, mode)

    def _take_in(self, name: str, checksum: str | None, mode: int | None) -> None:
        if Path(name).anchor or ".." in Path(name).parts:  # A list that came from someone else stays in its folder.
            return
        if checksum is not None:
            self._checksums[name].add(checksum)
        if mode is not None:
            self._modes[name] = mode

    @contextmanager
    def _naming_failure(self, path: Path) -> Iterator[None]:
        """Warns of a file that cannot be written, so that the results are still shown."""
        try:
            yield
        except OSError as error:
            if not any(each.parent == path.parent != self.folder for each in self.unwritten):  # Once for a subfolder.
                log.warning("Could not write %s: %s. Is it read-only, or open elsewhere?", path, error.strerror)
            self.unwritten.append(path)


def new_shelf(folder: Path) -> Path:
    """A new numbered folder in earlier/."""
    shelves = (folder / "earlier" / str(number) for number in itertools.count(1))
    shelf = next(path for path in shelves if not path.exists())
    shelf.mkdir(parents=True)
    return shelf


def _append(folder: Path, entry: list[object]) -> None:
    with (folder / LIST_FILE).open("a", encoding="ascii") as stream:
        stream.write(f"\n{json.dumps(entry)}")


def _mode(path: Path) -> int:
    return stat.S_IMODE(path.stat().st_mode) | stat.S_IWUSR


def _as_bytes(content: bytes | str) -> bytes:
    return content if isinstance(content, bytes) else as_valid_text(content).encode()


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
