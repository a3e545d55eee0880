import gzip
import shutil
from functools import partial
from hashlib import sha256
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread
from types import SimpleNamespace

import pytest

from widemargin.data.download import MNIST_FILES, download
from widemargin.errors import InputError

CONTENT = bytes(range(256)) * 40
CHECKSUM = sha256(CONTENT).hexdigest()
FAULTS = {
    "missing": (None, "404"),
    "other content": (gzip.compress(b"other"), "wrong checksum"),
    "truncated": (gzip.compress(CONTENT)[:-20], "ended before"),
    "a login page": (b"<html>Sign in</html>", "Not a gzipped file"),
}


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A loopback server for a folder, with a good copy under good/."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    root, requests = tmp_path / "site", []
    (root / "good").mkdir(parents=True)
    (root / "good" / "digits.gz").write_bytes(gzip.compress(CONTENT))

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path)

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=root)) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        yield SimpleNamespace(root=root, url=url, requests=requests)
        server.shutdown()


def test_a_file_is_fetched_once_and_again_when_damaged(site, tmp_path):
    fetch = partial(download, tmp_path / "cache" / "digits", CHECKSUM, [f"{site.url}good/"])
    fetch()
    fetch()
    assert site.requests == ["/good/digits.gz"]
    (tmp_path / "cache" / "digits").write_bytes(b"damaged")
    fetch()
    assert (tmp_path / "cache" / "digits").read_bytes() == CONTENT


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_host_leaves_nothing_and_the_next_is_tried(site, tmp_path, fault):
    served, cause = FAULTS[fault]
    if served is not None:
        (site.root / "digits.gz").write_bytes(served)
    cache = tmp_path / "cache"
    with pytest.raises(InputError, match=rf"digits\.gz.*{cause}.*--data"):
        download(cache / "digits", CHECKSUM, [site.url])
    assert list(cache.iterdir()) == []

    download(cache / "digits", CHECKSUM, [site.url, f"{site.url}good/"])
    assert (cache / "digits").read_bytes() == CONTENT


def test_the_checksums_are_mnists(site, tmp_path, data_dir):
    for name, checksum in MNIST_FILES.items():
        shutil.copyfile(data_dir / "mnist" / f"{name}.gz", site.root / f"{name}.gz")
        download(tmp_path / "cache" / name, checksum, [site.url])
    assert (tmp_path / "cache" / "train-images-idx3-ubyte").stat().st_size == 16 + 60_000 * 784
