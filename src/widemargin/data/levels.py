"""A category's levels under other spellings, and under the digests that hide them in a file.

A digest is "#", a salt, and hashes: of the level as it is spelled, of what all its spellings share,
and of its other usual spellings. The hash is MurmurHash3 under two seeds, since onnxruntime can
compute no other.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal, DecimalException
from functools import lru_cache

from mmh3 import mmh3_32_uintdigest as murmur3

from widemargin.data.words import FALSE, NUMBER, TRUE

FEWEST_IN_THE_CLEAR = 5
"""No file that we write spells out a level or a term that fewer rows had."""

_DIGEST = re.compile(r"#[0-9a-f]{1,7}(-[0-9a-f]{16}){2,}")
_TYPED_MARKS = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")


def respellings(found: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """For each new value that is a known one in another spelling or as a digest, that one."""
    spelled, alike, salts = _index(tuple(known))
    same = {}
    for value in {*found} - spelled.keys() if spelled else ():
        key = _shared_spelling(value)
        exact = [each for salt in salts if (each := spelled.get((salt, _hash(value, salt))))]
        keys = [key, *((salt, _hash(key, salt)) for salt in salts)]
        matches = exact or [level for each in keys for level in alike.get(each, ())]
        if len(matches) == 1:
            same[value] = matches[0]
    return same


def digest(level: str, salt: int) -> str:
    """The salt is below 2^28."""
    spellings = [level, _shared_spelling(level)]
    spellings += sorted(usual_spellings(level) - {*spellings})
    return "-".join([f"#{salt:x}", *(f"{_hash(each, salt):016x}" for each in spellings)])


def digest_parts(level: str) -> list[int]:
    """The salt and the hashes. Empty for a level in the clear."""
    return [int(part, 16) for part in level[1:].split("-")] if _DIGEST.fullmatch(level) else []


def usual_spellings(level: str) -> set[str]:
    """What other programs make of a level, for a graph that can only look whole strings up."""
    number = str(float(level)) if NUMBER.fullmatch(level) else level
    made = {level.lower(), level.upper(), level.title(), number, number.removesuffix(".0")}
    return {each for each in made if _shared_spelling(each) == _shared_spelling(level)}


@lru_cache(maxsize=256)
def _index(known: tuple[str, ...]) -> tuple[dict[object, str], dict[object, list[str]], set[int]]:
    """The levels by their own spelling and by the shared one, and the salts of the digests."""
    spelled: dict[object, str] = {level: level for level in known}
    alike: dict[object, list[str]] = defaultdict(list)
    salts = set()
    for level in dict.fromkeys(known):
        if parts := digest_parts(level):
            salt, own, shared, *_ = parts
            salts.add(salt)
            spelled[salt, own] = level
        alike[(salt, shared) if parts else _shared_spelling(level)].append(level)
    return spelled, alike, salts


def _shared_spelling(value: str) -> str:
    """The same for "Cat." and "cat", for "007" and "7.0", and for "TRUE", "yes" and "1"."""
    key = " ".join(unicodedata.normalize("NFKC", value).casefold().split()).removesuffix(".")
    key = "1" if key in TRUE[::2] else "0" if key in FALSE[::2] else key.translate(_TYPED_MARKS)
    with suppress(DecimalException):
        if NUMBER.fullmatch(key):
            return text if Decimal(text := repr(float(key))) == Decimal(key) else str(Decimal(key))
    return key


def _hash(text: str, salt: int) -> int:
    data = text.encode(errors="surrogatepass")
    return murmur3(data, salt) << 32 | murmur3(data, salt + 1)
