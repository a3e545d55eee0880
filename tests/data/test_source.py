import bz2
import gzip
import io
import lzma
import zipfile

import pytest

from widemargin.data import limits
from widemargin.data.dataset import read_dataset
from widemargin.errors import InputError

TABLE = b"a,b,label\n1,2,0\n3,4,1\n"


def zipped(data, *others):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in ("train.csv", *others):
            archive.writestr(name, data)
    return file.getvalue()


PACKERS = [gzip.compress, bz2.compress, lzma.compress, zipped]


@pytest.mark.parametrize("pack", [*PACKERS, lambda data: zipped(data, "__MACOSX/._train.csv")])
def test_compression_is_recognised_by_content(save, pack):
    assert read_dataset(save(pack(TABLE))).X.tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize("pack", PACKERS)
def test_a_truncated_download_is_named(save, pack):
    with pytest.raises(InputError, match="truncated"):
        read_dataset(save(pack(TABLE)[:-12]))


def test_a_zip_of_several_files_lists_them(save):
    with pytest.raises(InputError, match=r"'train\.csv', 'test\.csv'.*Unpack"):
        read_dataset(save(zipped(TABLE, "test.csv")))


@pytest.mark.parametrize("pack", [*PACKERS, lambda data: zipped(data, "test.csv")])
def test_unpacking_stops_at_the_limit(save, monkeypatch, pack):
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED", limits.MIB)
    with pytest.raises(InputError, match="limit on decompressed size"):
        read_dataset(save(pack(bytes(6 * limits.MIB))))


def test_too_many_columns_are_refused(save):
    with pytest.raises(InputError, match="1,000,001 columns"):
        read_dataset(save("1," * limits.MAX_COLUMNS + "1\n"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le"])
def test_another_encoding_takes_the_option(save, encoding):
    path = save("Größe,label\n1,é\n2,ü\n".encode(encoding))
    with pytest.raises(InputError, match="--encoding"):
        read_dataset(path)
    dataset = read_dataset(path, encoding=encoding)
    assert (dataset.feature_names, dataset.y.tolist()) == (("Größe",), ["é", "ü"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_names_the_encoding(save, encoding):
    dataset = read_dataset(save("\ufeffGröße,label\r\n1,é\r\n2,ü\r\n".encode(encoding)))
    assert (dataset.feature_names, dataset.y.tolist()) == (("Größe",), ["é", "ü"])


@pytest.mark.parametrize("encoding", ["klingon", "hex", "rot13"])
def test_an_unknown_encoding_is_named(save, encoding):
    with pytest.raises(InputError, match=f"no text encoding named '{encoding}'"):
        read_dataset(save(TABLE), encoding=encoding)


def test_missing_and_empty_files_are_named(save, tmp_path):
    for path, cause in [
        (tmp_path / "absent.csv", "No such file"),
        (tmp_path, "holds no .png"),
        (save("", "empty.csv"), "is empty"),
        (save("\n \n", "blank.csv"), "no rows"),
    ]:
        with pytest.raises(InputError, match=cause) as caught:
            read_dataset(path)
        assert str(path) in str(caught.value)
