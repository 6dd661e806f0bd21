import functools
import hashlib
import http.server
import io
import threading
import zipfile
from pathlib import Path

import numpy as np
import pytest

from evomlp import Dataset, InputError
from evomlp.references import resolve
from evomlp.testing import check_dataset
from evomlp_datasets.downloads import RemoteFile

CONTENT = b"1,2,a\r\n"


def test_generated_data():
    xor, balloon, sine, cosine = (resolve(Dataset, name).load() for name in ("xor", "balloon", "sine", "cosine"))
    assert xor.target.values.tolist() == [0, 1, 1, 0, 1, 0, 0, 1]
    assert (len(balloon), balloon.target.values.sum()) == (16, 4)
    assert [(len(each) - len(each.test_rows), len(each.test_rows)) for each in (sine, cosine)] == [(126, 252), (31, 38)]
    assert cosine.target.values[cosine.columns[0].values == 2] == pytest.approx([-1])
    assert sine.target.values[1] == pytest.approx(np.sin(0.2))


@pytest.mark.parametrize(
    ("name", "columns", "counts", "empty"),
    [
        ("parkinsons", 22, [48, 147], 0),
        ("ionosphere", 34, [225, 126], 0),
        ("hepatitis", 19, [123, 32], 167),
        ("vertebral", 6, [100, 210], 0),
        ("water", 9, [1998, 1278], 1434),
        ("breast-cancer", 9, [458, 241], 16),
        ("heart", 22, [55, 212], 0),
    ],
)
def test_the_papers_data(papers_data, name, columns, counts, empty):
    table = resolve(Dataset, name).load()
    assert (len(table.columns), np.bincount(table.target.values).tolist()) == (columns, counts)
    assert sum(column.missing.sum() for column in table.columns) == empty
    assert name != "parkinsons" or len(set(table.groups)) == 32
    check_dataset(name)


@pytest.mark.parametrize(
    ("name", "disease"),
    [
        ("parkinsons", "Parkinson's"),
        ("vertebral", "abnormal"),
        ("heart", "abnormal"),
        ("hepatitis", "die"),
        ("breast-cancer", "malignant"),
        ("wdbc", "malignant"),
    ],
)
def test_the_disease_is_the_positive_class(papers_data, name, disease):
    assert resolve(Dataset, name).load().target.levels[1] == disease


class Handler(http.server.SimpleHTTPRequestHandler):
    """Before it serves a file, it answers with a web page under each status in `mishaps`."""

    mishaps = []

    def do_GET(self):
        if self.mishaps:
            self.send_error(self.mishaps.pop(0))
        else:
            super().do_GET()


@pytest.fixture
def remote(tmp_path, monkeypatch):
    """A RemoteFile on a loopback server that serves the folder `served`."""
    (tmp_path / "served").mkdir()
    monkeypatch.setenv("EVOMLP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("EVOMLP_DATA", str(tmp_path / "own"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("evomlp_datasets.downloads._SECONDS_BEFORE_RETRIES", (0, 0))
    monkeypatch.setattr(Handler, "mishaps", [])
    handler = functools.partial(Handler, directory=tmp_path / "served")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield RemoteFile("a.data", hashlib.sha256(CONTENT).hexdigest(), f"http://127.0.0.1:{server.server_port}/file")
        server.shutdown()


@pytest.mark.parametrize("is_zipped", [False, True])
def test_a_download_is_checked_and_cached_and_a_damaged_cache_is_mended(remote, is_zipped):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as writer:
        writer.writestr("a.data", CONTENT)
    Path("served/file").write_bytes(archive.getvalue() if is_zipped else CONTENT)
    assert remote.read() == CONTENT.decode()
    Path("cache/a.data").write_bytes(b"cut")
    assert remote.read() == CONTENT.decode()
    Path("served/file").unlink()
    assert remote.read() == CONTENT.decode() and not Path("own").exists()


def test_a_failed_download_names_the_file_its_address_and_its_place(remote, tmp_path):
    with pytest.raises(InputError) as error:
        remote.read()
    assert all(part in str(error.value) for part in ("a.data", remote.url, str(tmp_path / "cache"), "EVOMLP_DATA"))
    Path("served/file").write_bytes(b"something else")
    with pytest.raises(InputError, match="sha256"):
        remote.read()
    assert not Path("cache/a.data").exists()


@pytest.mark.parametrize(("status", "cause"), [(502, "the server answered 502"), (200, "is a web page")])
def test_a_download_is_retried_and_then_fails_with_its_true_cause(remote, status, cause):
    Path("served/file").write_bytes(CONTENT)
    Handler.mishaps += [status] * 4
    with pytest.raises(InputError, match=cause) as error:
        remote.read()
    assert "line ends" not in str(error.value) and remote.read() == CONTENT.decode()


def test_the_users_folder_comes_first_and_is_checked(remote):
    Path("own").mkdir()
    Path("own/a.data").write_bytes(CONTENT)
    assert remote.read() == CONTENT.decode() and not Path("cache").exists()
    Path("own/a.data").write_bytes(CONTENT.replace(b"\r", b""))
    with pytest.raises(InputError, match="line ends"):
        remote.read()
