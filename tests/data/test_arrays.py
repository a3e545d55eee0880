import gzip
import io
import struct

import numpy as np
import pytest
from later_files import read_like

from widemargin.data.dataset import read_dataset
from widemargin.errors import InputError

IMAGES = np.arange(24, dtype=np.uint8).reshape(4, 2, 3)
LABELS = np.array([3, 1, 3, 1], np.uint8)


def idx(array, code=0x08):
    header = struct.pack(f">4B{array.ndim}I", 0, 0, code, array.ndim, *array.shape)
    return header + array.astype(array.dtype.newbyteorder(">")).tobytes()


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def npz(**arrays):
    np.savez_compressed(file := io.BytesIO(), **arrays)
    return file.getvalue()


def test_mnist(data_dir):
    path = data_dir / "mnist" / "t10k-images-idx3-ubyte.gz"
    dataset = read_dataset(path)
    assert dataset.X.tobytes() == gzip.decompress(path.read_bytes())[16:]
    assert (dataset.X.shape, dataset.layout.image_shape) == ((10_000, 784), (28, 28))
    assert dataset.y[:5].tolist() == [7, 2, 1, 0, 4]
    assert dataset.X.flags.writeable


@pytest.mark.parametrize("name", ["a-{}-idx{}-ubyte", "a-{}.idx{}-ubyte"])
def test_idx_labels_are_found_beside_the_images(save, name):
    images = save(idx(IMAGES), name.format("images", 3))
    assert read_dataset(images).y is None
    save(gzip.compress(idx(LABELS)), name.format("labels", 1) + ".gz")
    assert read_dataset(images).y.tolist() == [3, 1, 3, 1]


def test_idx_is_big_endian(save):
    X = np.array([[1.5, -2e9]], np.float32)
    np.testing.assert_array_equal(read_dataset(save(idx(X, 0x0D))).X, X, strict=True)


@pytest.mark.parametrize(
    "labels",
    [
        idx(LABELS),
        npy(LABELS[:, None]),
        "3\n1\n3\n1\n",
        "digit\n3\n1\n3\n1",
        "id,y\n1,3\n2,1\n3,3\n4,1",
    ],
)
def test_labels_may_come_from_a_file_of_any_format(save, labels):
    dataset = read_dataset(save(idx(IMAGES)), labels=save(labels, "labels"))
    assert (dataset.X.shape, dataset.y.tolist()) == ((4, 6), [3, 1, 3, 1])


@pytest.mark.parametrize("header", ["", "label\n"])
def test_a_label_file_may_hold_words(save, header):
    labels = save(header + "red wine\nwhite wine\nrosé wine\nred wine\n", "labels")
    assert read_dataset(save(idx(IMAGES)), labels=labels).y[0] == "red wine"


def test_a_label_file_must_fit(save):
    with pytest.raises(InputError, match=r"has 3 labels, but .* has 4 samples"):
        read_dataset(save(idx(IMAGES)), labels=save(idx(LABELS[:3]), "labels"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (struct.pack(">4B3I", 0, 0, 8, 3, 10**6, 1000, 1000) + bytes(9), "1,000,000,000,000 bytes"),
        (idx(IMAGES)[:-1], "truncated"),
        (idx(IMAGES)[:9], "no whole IDX header"),
        (npy(IMAGES).replace(b"(4, 2, 3), }" + b" " * 12, b"(4000000000000, 2, 3), }"), "claims"),
        (npy(np.array([{}])), "not plain numbers"),
        (npy(np.array([[1, 2], [3, np.inf]])), "row 2, column 2: infinity"),
        (npy(np.empty((0, 3))), r"shape \(0, 3\)"),
        (npz(p=IMAGES, q=LABELS), "which of the arrays 'p', 'q'"),
        (npz(X=IMAGES, y=LABELS[:3]), "4 samples but 3 labels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unsound_arrays_are_refused(save, content, cause):
    with pytest.raises(InputError, match=cause):
        read_dataset(save(content))


def test_npy_is_unlabelled_unless_a_column_is_named(save):
    path = save(npy(np.asfortranarray([[1, 2, 0], [3, 4, 1]])))
    plain = read_dataset(path)
    assert (plain.y, plain.X.dtype, plain.X.flags.c_contiguous) == (None, np.uint8, True)
    labelled = read_dataset(path, label_column=3, ignore=[1])
    assert (labelled.X.tolist(), labelled.y.tolist()) == ([[2], [4]], [0, 1])
    assert read_like(path, labelled.layout).y.tolist() == [0, 1]
    assert read_dataset(path, transpose=True).X.tolist() == [[1, 3], [2, 4], [0, 1]]


def test_npz_with_a_split(save):
    path = save(npz(x_train=IMAGES, y_train=list("abab"), x_test=IMAGES[3:], y_test=["b"]))
    train = read_dataset(path)
    assert (train.y.tolist(), train.layout.image_shape) == (list("abab"), (2, 3))
    assert read_like(path, train.layout).X.tolist() == [list(range(18, 24))]


def test_a_wrong_width_is_refused(save):
    layout = read_dataset(save(idx(IMAGES))).layout
    assert read_like(save(npy(np.arange(6))), layout).X.shape == (1, 6)
    with pytest.raises(InputError, match="has 5 features, but the model was trained on 6"):
        read_like(save(npy(np.ones((2, 5)))), layout)


def test_an_array_takes_the_options_for_a_table_s_columns(save):
    X = np.array([[1.5, 7, 2, 1], [-999, 7, 1, 2], [3.5, 8, 1, 1]])
    path = save(npz(X=X, y=list("aba")))
    data = read_dataset(path, groups=2, weights=3, missing=[-999])
    np.testing.assert_array_equal(data.X, [[1.5, 1], [np.nan, 2], [3.5, 1]])
    assert (data.y.tolist(), data.weights.tolist()) == (list("aba"), [2, 1, 1])
    assert data.groups[0] == data.groups[1] != data.groups[2]
    np.testing.assert_array_equal(read_like(path, data.layout).X, data.X)
