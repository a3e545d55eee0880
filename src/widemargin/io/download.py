"""Downloads public data once, and checks it against known checksums."""

import gzip
import zlib
from collections.abc import Mapping, Sequence
from io import BytesIO
from pathlib import Path

import pooch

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


def download_mnist() -> Path:
    """The folder in the user's cache that holds MNIST's four IDX files."""
    folder = Path(pooch.os_cache("widemargin")) / "mnist"
    download(MNIST_FILES, MNIST_HOSTS, folder)
    return folder


def download(files: Mapping[str, str], hosts: Sequence[str], folder: Path) -> None:
    """Decompress each `NAME.gz` into `folder`, from the first host whose copy has the checksum.

    A file that is already there with the right checksum is left alone.
    """
    # pooch would log each step over the progress bar.
    pooch.get_logger().setLevel("WARNING")
    for name, sha256 in files.items():
        failures = []
        for host in hosts:
            url = f"{host}{name}.gz"
            try:
                pooch.retrieve(url, f"sha256:{sha256}", name, folder, downloader=_decompressing)
                break
            except ValueError:
                failures.append(f"{url} has the wrong checksum")
            except (OSError, EOFError, zlib.error) as error:
                failures.append(f"{url} gave: {error}")
        else:
            raise InputError(
                f"{name} could not be downloaded into {folder}: {'; '.join(failures)}. "
                "Check the connection, or fetch the files another way and give their folder "
                "to --data."
            )


def _decompressing(url: str, output_file: str, _registry: object) -> None:
    """A pooch downloader that hands over the decompressed bytes for checking."""
    compressed = BytesIO()
    pooch.HTTPDownloader(chunk_size=2**16)(url, compressed, None)
    compressed.seek(0)
    with gzip.open(compressed) as stream:
        Path(output_file).write_bytes(stream.read(_MAX_BYTES))
