"""The sizes past which a file is refused. docs/files.md states them."""

from widemargin.errors import InputError

MIB = 2**20

MAX_INDEX = 2**25
"""The largest LIBSVM feature index."""
MAX_COLUMNS = 1_000_000
MAX_LINE = 64 * MIB
MAX_CLASSES = 4096
"""An SVM's time and memory grow with the number of class pairs."""

# A packed file may always grow to the first size, and at the stated ratio up to the second.
# Tables pack some 5 to 20 times; a compression bomb packs a thousand times or more.
ALWAYS_UNPACKED = 512 * MIB
MOST_UNPACKED = 16 * 1024 * MIB
_MOST_RATIO = 100
_AS_CSV = "If it is sound, save it as CSV."


def check_unpacked(name: object, size: int, packed_size: int, remedy: str = _AS_CSV) -> None:
    """Refuse a file that unpacks to more than its limit."""
    limit = min(MOST_UNPACKED, max(ALWAYS_UNPACKED, _MOST_RATIO * packed_size))
    if size > limit:
        what = f"the limit on decompressed size for {packed_size:,} packed bytes"
        raise InputError(f"{name}: unpacks to more than {limit // MIB:,} MiB, {what}. {remedy}")


def check_columns(name: object, count: int) -> None:
    """Refuse a table that is too wide."""
    if count > MAX_COLUMNS:
        cause = f"has {count:,} columns, and the limit for a table is {MAX_COLUMNS:,}"
        raise InputError(f"{name}: {cause}. Store so many as LIBSVM text or as a NumPy array.")
