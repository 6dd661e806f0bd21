"""Writes files into a study's folder, and replaces or removes only those that nobody changed."""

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
from evomlp.system.files import remove_dead_drafts, replacing

LIST_FILE = ".written-by-evomlp"

log = logging.getLogger("evomlp")


class Products:
    """The files that evomlp writes below one folder.

    A hidden list in the folder has the checksum of everything that evomlp has written there. A file
    is entered in the list before it is written, so a kill at any moment leaves none that looks
    edited. The methods name a file by its path from the folder, with forward slashes.

    Attributes:
        folder: The folder.
        unwritten: The files that could not be written. A failure is logged and not raised.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.unwritten: list[Path] = []
        self._checksums = defaultdict[str, set[str]](set)
        self._modes: dict[str, int] = {}
        self._current: set[str] = set()
        self._read_list()
        for parent in {folder, *((folder / name).parent for name in self._checksums)}:
            remove_dead_drafts(parent)

    def is_ours(self, name: str) -> bool:
        """Returns whether the file is there, just as evomlp once wrote it."""
        path = self.folder / name
        return path.is_file() and _checksum(path.read_bytes()) in self._checksums.get(name, ())

    def is_in_the_way(self, name: str, content: bytes | str) -> bool:
        """Returns whether writing this content would destroy something of the user's."""
        if not (self.folder / name).exists():
            return False
        return not self.is_ours(name) and not self._holds(name, _as_bytes(content))

    def write(self, name: str, content: bytes | str, like: Path | None = None) -> Path:
        """Writes a file. If the user has changed it, it stays, and the new version goes beside it.

        Args:
            name: The file's path from the folder.
            content: Its content. Text is written as UTF-8.
            like: A file whose permissions a new file must not exceed.

        Returns:
            The path of the new version, such as main.new.tex beside an edited main.tex.
        """
        path = self.folder / name
        content = _as_bytes(content)
        self._current.add(name)
        with self._warning_on_failure(path):
            if self.is_in_the_way(name, content):
                new_name = Path(name).with_suffix(f".new{path.suffix}").as_posix()
                beside = self.write(new_name, content, like=path)
                log.warning("%s has your changes and is kept. The new version is %s.", path, beside)
                return beside
            path.parent.mkdir(parents=True, exist_ok=True)
            if _checksum(content) not in self._checksums[name]:
                self._add_to_list(name, _checksum(content))
            if not self._holds(name, content):
                mode = _mode(like) if like and like.is_file() else self._modes.get(name, 0o666)
                with replacing(path) as draft:
                    draft.touch(mode)
                    draft.write_bytes(content)
        return path

    def write_or_shelve(self, name: str, content: bytes | str) -> Path:
        """Writes a file that must keep its name. If the user has changed it, it moves to earlier/.

        Args:
            name: The file's path from the folder, which must be the study's folder.
            content: Its content. Text is written as UTF-8.

        Returns:
            The file's path.
        """
        path = self.folder / name
        with self._warning_on_failure(path):
            if self.is_in_the_way(name, content):
                self.shelve([name], self.folder)
            if path not in self.unwritten:
                self.write(name, content)
        return path

    def shelve(self, names: Sequence[str], study: Path) -> None:
        """Moves files that may hold the user's changes to a new folder in earlier/, and says so.

        Args:
            names: The files to move.
            study: The study's folder, which is this folder or one above it.
        """
        if not names:
            return
        first = self.folder / names[0]
        with self._warning_on_failure(first):
            shelf = new_shelf(study) / self.folder.relative_to(study)
            for name in names:
                self.move(name, shelf)
            subject = first if len(names) == 1 else f"{len(names)} files in {self.folder}"
            log.warning("%s may have your changes. Kept in %s.", subject, shelf)

    def remove_stale(self) -> None:
        """Removes the unchanged files that evomlp once wrote, but that this object has not written.

        Otherwise a manuscript could keep old numbers.
        """
        for name in self.names():
            if name in self._current:
                continue
            path = self.folder / name
            with self._warning_on_failure(path):
                if self.is_ours(name):
                    path.unlink()
                else:
                    log.warning("%s has your changes and is kept, though it is out of date.", path)

    def names(self) -> list[str]:
        """Returns the files here that evomlp once wrote, changed or not."""
        return [
            name
            for name, checksums in self._checksums.items()
            if checksums and (self.folder / name).is_file()
        ]

    def move(self, name: str, folder: Path) -> None:
        """Moves a file to the same path below another folder.

        The next file of that name here gets the permissions of this one.
        """
        source = self.folder / name
        target = folder / name
        for parent in reversed(Path(name).parents):
            if not (folder / parent).exists():
                (folder / parent).mkdir(parents=True)
                with suppress(PermissionError):
                    shutil.copymode(self.folder / parent, folder / parent)
        is_ours = self.is_ours(name)
        if is_ours:
            _append_entry(folder, name, _checksum(source.read_bytes()), mode=None)
        if source.is_file():
            self._add_to_list(name, checksum=None, mode=_mode(source))
        if source.is_symlink() and is_ours:
            # The user's link stays, and the next version is written through it.
            shutil.copy2(source, target)
        else:
            source.rename(target)

    def _holds(self, name: str, content: bytes) -> bool:
        path = self.folder / name
        return path.is_file() and path.read_bytes() == content

    def _read_list(self) -> None:
        list_file = self.folder / LIST_FILE
        if not list_file.is_file():
            return
        for line in list_file.read_bytes().splitlines():
            with suppress(ValueError, TypeError):  # A kill may have cut a line short.
                name, checksum, mode = json.loads(line)
                self._remember(name, checksum, mode)

    def _add_to_list(self, name: str, checksum: str | None, mode: int | None = None) -> None:
        _append_entry(self.folder, name, checksum, mode)
        self._remember(name, checksum, mode)

    def _remember(self, name: str, checksum: str | None, mode: int | None) -> None:
        if Path(name).anchor or ".." in Path(name).parts:
            return  # A list that came from someone else must not reach outside its folder.
        if checksum is not None:
            self._checksums[name].add(checksum)
        if mode is not None:
            self._modes[name] = mode

    @contextmanager
    def _warning_on_failure(self, path: Path) -> Iterator[None]:
        """Turns a failure to write a file into a warning, so that the results are still shown."""
        try:
            yield
        except OSError as error:
            # One warning is enough for a whole subfolder.
            is_repeat = path.parent != self.folder and any(
                other.parent == path.parent for other in self.unwritten
            )
            if not is_repeat:
                message = "Could not write %s: %s. Is it read-only, or open elsewhere?"
                log.warning(message, path, error.strerror)
            self.unwritten.append(path)


def new_shelf(folder: Path) -> Path:
    """Makes and returns a shelf: the first free folder of earlier/1, earlier/2... in a study."""
    shelves = (folder / "earlier" / str(number) for number in itertools.count(1))
    shelf = next(path for path in shelves if not path.exists())
    shelf.mkdir(parents=True)
    return shelf


def _append_entry(folder: Path, name: str, checksum: str | None, mode: int | None) -> None:
    with (folder / LIST_FILE).open("a", encoding="ascii") as stream:
        # The newline comes first, to end a line that a kill has cut short.
        stream.write(f"\n{json.dumps([name, checksum, mode])}")


def _mode(path: Path) -> int:
    return stat.S_IMODE(path.stat().st_mode) | stat.S_IWUSR


def _as_bytes(content: bytes | str) -> bytes:
    return content if isinstance(content, bytes) else as_valid_text(content).encode()


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
