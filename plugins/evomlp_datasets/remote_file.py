"""Finds a published file on this machine or downloads it, and checks it against its checksum."""

import hashlib
import io
import os
import tempfile
import time
import zipfile
from dataclasses import dataclass
from pathlib import Path

from evomlp import InputError
from evomlp.toolkit import replacing

# A busy server often answers with an error, or with a page that says so, and soon recovers.
_SECONDS_BEFORE_RETRIES = (0.5, 2.0)


@dataclass(frozen=True)
class RemoteFile:
    """A published text file with a known checksum.

    Attributes:
        name: The file's name, in the cache, in the EVOMLP_DATA folder and in a zip archive.
        sha256: The checksum of the file itself, in hexadecimal.
        url: The address of the file, or of a zip archive that holds it.
    """

    name: str
    sha256: str
    url: str

    def read(self) -> str:
        """Returns the file's text from the EVOMLP_DATA folder, the cache, or else a download.

        Raises:
            InputError: The copy in EVOMLP_DATA is not the published file, or the download failed.
        """
        content = self._read_from_data_folder()
        if content is None:
            content = self._read_through_cache()
        return content.decode()

    def _read_from_data_folder(self) -> bytes | None:
        """Returns the user's copy of the file, or None if there is none."""
        folder = os.environ.get("EVOMLP_DATA")
        if not folder:
            return None
        path = Path(folder, self.name)
        if not path.is_file():
            return None
        content = path.read_bytes()
        if not self._matches(content):
            raise InputError(
                f"{path} is not the published {self.name}; it {self._describe_mismatch(content)}. "
                f"The original is at {self.url}"
            )
        return content

    def _read_through_cache(self) -> bytes:
        """Returns the cached file, after downloading it if it is missing or damaged."""
        import pooch

        cache = Path(os.environ.get("EVOMLP_CACHE") or pooch.os_cache("evomlp"))
        path = cache / self.name
        if path.is_file():
            content = path.read_bytes()
            if self._matches(content):
                return content
        content = self._download_with_retries(path)
        cache.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_bytes(content)
        return content

    def _download_with_retries(self, cache_path: Path) -> bytes:
        """Returns the checked content, or raises an error that says where to put the file."""
        for pause in (0, *_SECONDS_BEFORE_RETRIES):
            time.sleep(pause)
            try:
                content = self._download()
            except (OSError, KeyError, zipfile.BadZipFile) as error:
                cause = _describe_error(error)
                continue
            if self._matches(content):
                return content
            cause = f"what arrived {self._describe_mismatch(content)}"
        problem = f"could not be downloaded ({cause})"
        if cache_path.exists():
            problem = f"is damaged in the cache and {problem}"
        raise InputError(
            f"{self.name} {problem}. Get it from {self.url} "
            f"and put it in {cache_path.parent}, or in a folder that EVOMLP_DATA names."
        )

    def _download(self) -> bytes:
        """Downloads the file once, and unpacks it if it arrives in a zip archive."""
        import pooch

        with tempfile.TemporaryFile() as stream:
            pooch.HTTPDownloader(timeout=30)(self.url, stream, None)
            stream.seek(0)
            content = stream.read()
        if content.startswith(b"PK"):
            return zipfile.ZipFile(io.BytesIO(content)).read(self.name)
        return content

    def _matches(self, content: bytes) -> bool:
        return hashlib.sha256(content).hexdigest() == self.sha256

    def _describe_mismatch(self, content: bytes) -> str:
        """Returns how content that fails the checksum seems to differ from the published file."""
        if content.lstrip().startswith(b"<"):
            return "is a web page, such as an error or a proxy's login, and not the data"
        with_unix_ends = content.replace(b"\r\n", b"\n")
        with_windows_ends = with_unix_ends.replace(b"\n", b"\r\n")
        if self._matches(with_unix_ends) or self._matches(with_windows_ends):
            return "has had its line ends changed"
        return f"has other content: its sha256 is not {self.sha256}"


def _describe_error(error: Exception) -> str:
    response = getattr(error, "response", None)
    if response is None:
        return type(error).__name__
    return f"the server answered {response.status_code}"
