"""Downloads public data once, and checks it against known checksums."""

import gzip
import os
import zlib
from collections.abc import Sequence
from hashlib import sha256
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from widemargin.data.atomic import atomic_write
from widemargin.errors import InputError

MNIST_HOSTS = (
    "https://ossci-datasets.s3.amazonaws.com/mnist/",
    "https://storage.googleapis.com/cvdf-datasets/mnist/",
)
MNIST_FILES = {
    "train-images-idx3-ubyte": "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
    "train-labels-idx1-ubyte": "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
    "t10k-images-idx3-ubyte": "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
    "t10k-labels-idx1-ubyte": "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
}
"""SHA-256 of the decompressed bytes, which stay the same when a mirror compresses them anew."""

_MAX_BYTES = 2**28
"""Decompression stops here, and the checksum then fails."""
_TIMEOUT_SECONDS = 30


def download_mnist() -> Path:
    """The folder in the user's cache that holds MNIST's four IDX files."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "widemargin", "mnist")
    for name, checksum in MNIST_FILES.items():
        download(folder / name, checksum, MNIST_HOSTS)
    return folder


def download(path: Path, checksum: str, hosts: Sequence[str]) -> None:
    """Unless it is there, decompress `NAME.gz` from the first host whose copy has the checksum."""
    if path.is_file() and sha256(path.read_bytes()).hexdigest() == checksum:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    failures = []
    for url in (f"{host}{path.name}.gz" for host in hosts):
        try:
            with urlopen(url, timeout=_TIMEOUT_SECONDS) as reply, gzip.open(reply) as stream:
                content = stream.read(_MAX_BYTES)
            if sha256(content).hexdigest() == checksum:
                with atomic_write(path) as file:
                    file.write(content)
                return
            failures.append(f"{url} has the wrong checksum")
        except (OSError, EOFError, HTTPException, zlib.error) as error:
            failures.append(f"{url} gave: {error}")
    cause = f"{path.name} could not be downloaded into {path.parent}: {'; '.join(failures)}"
    remedy = "Check the connection, or fetch the files another way and give their folder to --data."
    raise InputError(f"{cause}. {remedy}")
