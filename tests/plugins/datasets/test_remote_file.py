import functools
import hashlib
import http.server
import threading
import zipfile
from pathlib import Path

import pytest

from evomlp import InputError
from evomlp_datasets.remote_file import RemoteFile

CONTENT = b"1,2,a\r\n"
TEXT = CONTENT.decode()


class Handler(http.server.SimpleHTTPRequestHandler):
    """Answers with a web page under each of `error_statuses`, and only then serves files."""

    error_statuses = []

    def do_GET(self):
        if self.error_statuses:
            self.send_error(self.error_statuses.pop(0))
        else:
            super().do_GET()


@pytest.fixture
def remote(tmp_path, monkeypatch):
    """A RemoteFile on a loopback server that serves the folder `served`."""
    (tmp_path / "served").mkdir()
    monkeypatch.setenv("EVOMLP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("EVOMLP_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("evomlp_datasets.remote_file._SECONDS_BEFORE_RETRIES", (0, 0))
    monkeypatch.setattr(Handler, "error_statuses", [])
    handler = functools.partial(Handler, directory=tmp_path / "served")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield RemoteFile(
            "a.data",
            hashlib.sha256(CONTENT).hexdigest(),
            f"http://127.0.0.1:{server.server_port}/file",
        )
        server.shutdown()


def test_a_download_is_cached(remote):
    Path("served/file").write_bytes(CONTENT)
    assert remote.read() == TEXT
    Path("served/file").unlink()
    assert remote.read() == TEXT
    assert not Path("data").exists()


def test_a_zip_archive_is_unpacked_into_the_cache(remote):
    with zipfile.ZipFile("served/file", "w") as archive:
        archive.writestr("a.data", CONTENT)
    assert remote.read() == TEXT
    assert Path("cache/a.data").read_bytes() == CONTENT


def test_a_damaged_cache_is_mended(remote):
    Path("served/file").write_bytes(CONTENT)
    Path("cache").mkdir()
    Path("cache/a.data").write_bytes(b"cut")
    assert remote.read() == TEXT
    assert Path("cache/a.data").read_bytes() == CONTENT


def test_a_failed_download_names_the_file_its_address_and_where_to_put_it(remote, tmp_path):
    with pytest.raises(InputError) as error:
        remote.read()
    for part in ("a.data", remote.url, str(tmp_path / "cache"), "EVOMLP_DATA"):
        assert part in str(error.value)


def test_a_download_with_other_content_is_refused_and_not_cached(remote):
    Path("served/file").write_bytes(b"something else")
    with pytest.raises(InputError, match="sha256"):
        remote.read()
    assert not Path("cache/a.data").exists()


def test_a_download_is_retried(remote):
    Path("served/file").write_bytes(CONTENT)
    Handler.error_statuses += [502, 200]
    assert remote.read() == TEXT


@pytest.mark.parametrize(
    ("status", "cause"), [(502, "the server answered 502"), (200, "is a web page")]
)
def test_a_download_fails_with_its_true_cause_after_three_attempts(remote, status, cause):
    Path("served/file").write_bytes(CONTENT)
    Handler.error_statuses += [status] * 3
    with pytest.raises(InputError, match=cause) as error:
        remote.read()
    assert "line ends" not in str(error.value)
    assert remote.read() == TEXT


def test_the_users_folder_comes_first(remote):
    Path("data").mkdir()
    Path("data/a.data").write_bytes(CONTENT)
    assert remote.read() == TEXT
    assert not Path("cache").exists()


def test_a_users_copy_with_changed_line_ends_is_refused(remote):
    Path("data").mkdir()
    Path("data/a.data").write_bytes(CONTENT.replace(b"\r", b""))
    with pytest.raises(InputError, match="line ends"):
        remote.read()
