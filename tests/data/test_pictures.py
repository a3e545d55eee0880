from dataclasses import asdict, replace

import numpy as np
import pytest
from later_files import read_like
from PIL import ExifTags, Image, ImageDraw
from scipy import ndimage
from sklearn.datasets import load_digits
from sklearn.svm import SVC

from widemargin import read_dataset
from widemargin.data.pictures.files import decode, picture_size, read_pictures
from widemargin.data.pictures.framing import Framing
from widemargin.data.source import holds_pictures
from widemargin.errors import InputError

NOISE = np.random.default_rng(0).integers(0, 256, (6, 9, 3), np.uint8)


@pytest.fixture
def put(tmp_path):
    """Save an array or a picture, and return its path."""

    def write(picture, name="picture.png", **options):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        is_array = isinstance(picture, np.ndarray)
        (Image.fromarray(picture) if is_array else picture).save(path, **options)
        return path

    return write


def ring(size=(28, 28), box=(8, 4, 19, 23), width=3, paper=0, ink=255):
    picture = Image.new("L", size, paper)
    ImageDraw.Draw(picture).ellipse(box, outline=ink, width=width)
    return np.array(picture)


RINGS = np.tile(ring().ravel(), (3, 1))


def likeness(row):
    return np.corrcoef(row, RINGS[0])[0, 1]


@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (3, 2), (6, -1), (8, 1)])
def test_exif_turns_the_picture(put, orientation, turns):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    path, upright = put(NOISE, exif=exif), np.rot90(NOISE, turns)
    assert np.array_equal(decode(path, 3), upright)
    assert picture_size(path) == upright.shape[:2]


def test_every_kind_of_pixel_is_read(put):
    grey = NOISE[..., :1]
    palette = Image.fromarray(NOISE).quantize(54)
    np.testing.assert_allclose(
        decode(put(grey[..., 0].astype(np.uint16) * 257), 3), grey[..., [0] * 3]
    )
    np.testing.assert_allclose(decode(put(NOISE), 1)[..., 0], NOISE @ [0.299, 0.587, 0.114], atol=1)
    assert np.array_equal(decode(put(palette), 3), NOISE)
    assert np.array_equal(decode(put(grey[..., 0] > 99), 1), 255 * (grey > 99))
    cmyk = put(Image.new("RGB", (8, 8), (200, 30, 90)).convert("CMYK"), "cmyk.jpg")
    np.testing.assert_allclose(decode(cmyk, 3)[0, 0], [200, 30, 90], atol=3)


@pytest.mark.parametrize("ink", [0, 255])
def test_ink_on_a_transparent_page_stays_visible(put, ink):
    alpha = NOISE[..., 0]
    path = put(np.dstack([np.full_like(NOISE, ink), alpha]))
    np.testing.assert_allclose(decode(path, 1)[..., 0], alpha if ink else 255 - alpha, atol=1)


def test_an_unreadable_picture_is_named(put, save, tmp_path, monkeypatch):
    good, large = put(ring(), "good.jpg"), put(ring((40, 40)), "large.png")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    for path, cause in [
        (save("1,2,3", "text.png"), "not a PNG or JPEG"),
        (put(NOISE, "other.gif"), "not a PNG or JPEG"),
        (save(good.read_bytes()[:-60], "cut.jpg"), "damaged"),
        (tmp_path / "absent.png", "cannot be read"),
        (large, "limit of 1,000 pixels"),
        (put(np.full((30, 30), 240, np.uint8), "empty.png"), "blank"),
    ]:
        with pytest.raises(InputError, match=f"{path.name}: .*{cause}"):
            read_pictures([good, path], Framing.of(RINGS, (28, 28)))


def test_pictures_are_known_by_their_contents(put, save, tmp_path):
    assert holds_pictures(put(NOISE, "a.dat", format="PNG"))
    assert holds_pictures(put(NOISE, "b.dat", format="JPEG"))
    assert not any(map(holds_pictures, [save("1,2", "c.dat"), tmp_path / "absent"]))


def test_centred_means_a_plain_border_and_a_steady_place():
    rng = np.random.default_rng(0)
    wandering = np.array([ring(box=(x, x, x + 6, x + 6)).ravel() for x in range(1, 21)])
    textured = np.maximum(RINGS, rng.integers(0, 120, RINGS.shape))
    assert {Framing.of(X, (28, 28)).fit for X in (RINGS, 1 - RINGS / 255)} == {"centre"}
    assert {Framing.of(X, (28, 28)).fit for X in (wandering, textured, 0 * RINGS)} == {"resize"}


@pytest.mark.parametrize("width", [2, 30], ids=["pen", "marker"])
@pytest.mark.parametrize(("paper", "ink"), [(230, 40), (20, 200)], ids=["dark", "light"])
def test_centre_copes_with_shade_grain_and_specks(put, width, paper, ink):
    page = ring((700, 500), (450, 60, 570, 260), width, paper, ink).astype(float)
    page[400:403, 50:53] = ink
    page = page * np.linspace(0.6, 1, 700) + np.random.default_rng(0).normal(0, 3, page.shape)
    path = put(page.clip(0, 255).astype(np.uint8), "page.jpg")
    [row] = read_pictures([path], Framing.of(RINGS, (28, 28)))
    rows, _ = np.nonzero(row.reshape(28, 28))
    assert np.ptp(rows) + 1 == 20
    np.testing.assert_allclose(ndimage.center_of_mass(row.reshape(28, 28)), 13.5, atol=0.6)
    assert row.sum() == pytest.approx(RINGS[0].sum(), rel=0.25)
    assert likeness(row) > 0.75


@pytest.mark.parametrize(("blank", "full"), [(0, 1), (255, 0), (-1, 1), (16, 0)])
def test_centre_gives_the_training_range_and_polarity(put, blank, full):
    path = put(ring((300, 300), (20, 50, 140, 250), 30, 255, 0))
    [row] = read_pictures([path], Framing.of(blank + (full - blank) * (RINGS / 255), (28, 28)))
    amounts = (row.astype(float) - blank) / (full - blank)
    assert (amounts.min(), amounts.max()) == (0, 1)
    assert likeness(amounts) > 0.9


def test_a_picture_of_the_training_size_is_kept_unless_its_polarity_differs(put):
    aside = ring(box=(1, 1, 12, 20))
    paths = [put(aside, "light.png"), put(255 - aside, "dark.png")]
    kept, centred = read_pictures(paths, Framing.of(RINGS, (28, 28)))
    assert np.array_equal(kept, aside.ravel())
    assert likeness(centred) > 0.95


@pytest.mark.parametrize("page", [(160, 160), (400, 300)], ids=["no margin", "page"])
@pytest.mark.parametrize("paper", [0, 255])
def test_digits_that_fill_their_frame_are_read_on_any_paper(put, page, paper):
    X, y = load_digits(return_X_y=True)
    paths = []
    for number, row in enumerate(X[:60]):
        grey = np.abs(paper - row.reshape(8, 8) * 255 / 16).astype(np.uint8)
        picture = Image.new("L", page, paper)
        picture.paste(Image.fromarray(grey).resize((160, 160)), (page[0] - 160, 0))
        paths.append(put(picture, f"{number}.png"))
    rows = read_pictures(paths, Framing.of(X[60:], (8, 8)))
    assert SVC(C=10).fit(X[60:], y[60:]).score(rows, y[:60]) >= 0.9


@pytest.mark.parametrize("width", [2, 30], ids=["pen", "marker"])
@pytest.mark.parametrize("colour", [(255, 0, 0), (0, 0, 255), (255, 255, 0)])
def test_centre_keeps_colours(put, colour, width):
    page = Image.new("RGB", (300, 300), "white")
    ImageDraw.Draw(page).ellipse((20, 50, 140, 250), outline=colour, width=width)
    [row] = read_pictures([put(page)], Framing.of(255 - RINGS.repeat(3, axis=1), (28, 28, 3)))
    assert tuple(row.reshape(-1, 3).min(axis=0)) == colour


def test_resize_keeps_colours_in_the_training_range(put):
    smooth = np.dstack(np.broadcast_arrays(*np.ogrid[0:240:4, 0:180:2], 77)).astype(np.uint8)
    framing = Framing.of(np.array([[0.0] * 162, [1.0] * 162]), (6, 9, 3), "resize")
    [row] = read_pictures([put(smooth)], framing)
    means = smooth.reshape(6, 10, 9, 10, 3).mean(axis=(1, 3))
    np.testing.assert_allclose(row, means.ravel() / 255, atol=0.015)


def test_a_framing_is_plain_data_and_checked_on_return():
    framing = Framing.of(RINGS, (28, 28))
    stored = asdict(framing)
    assert Framing.from_plain(stored) == framing
    huge = stored["placement"] | {"stroke": 1e9}
    for damage in [{"fit": "crop"}, {"shape": (28, 28, 2)}, {"shape": (0, 1)}, {"placement": huge}]:
        with pytest.raises(ValueError, match=r"fit|channels|shape"):
            Framing.from_plain(stored | damage)


def test_a_folder_has_one_subfolder_for_each_class(put, save, tmp_path):
    put(NOISE, "set/dog/b.png")
    put(NOISE[::-1], "set/cat/indoors/a.PNG")
    put(np.zeros((30, 30), np.uint8), "set/dog/c.jpg")
    save("", "set/dog/notes.txt")
    save("", "set/dog/._b.png")
    (tmp_path / "set/dog/loop").symlink_to(tmp_path / "set")
    data = read_dataset(tmp_path / "set")
    assert list(data.y) == ["cat", "dog", "dog"]
    assert np.array_equal(data.X, [NOISE[::-1].ravel(), NOISE.ravel(), np.zeros(162)])
    assert data.layout.image_shape == (6, 9, 3)
    assert "1 file" in data.notes[0]
    assert "dog/notes.txt" in data.notes[0]
    assert np.array_equal(read_like(tmp_path / "set", data.layout).X, data.X)


def test_scans_in_a_folder_are_centred_on_request(put, tmp_path):
    for label, left in enumerate([10, 160]):
        put(ring((300, 300), (left, 50, left + 120, 250), 30, 255, 0), f"{label}/scan.png")
    data = read_dataset(tmp_path, image=(28, 28), picture_fit="centre")
    assert data.y.tolist() == [0, 1]
    assert max(map(likeness, data.X)) < -0.9
    assert read_like(tmp_path / "0", data.layout).y is None
    assert read_like(tmp_path, replace(data.layout, text_labels=True)).y.tolist() == ["0", "1"]


def test_a_folder_without_classes_is_explained(put, tmp_path):
    with pytest.raises(InputError, match="holds no"):
        read_dataset(tmp_path)
    put(NOISE)
    with pytest.raises(InputError, match="subfolder"):
        read_dataset(tmp_path)


@pytest.mark.slow
def test_enlarged_off_centre_digits_are_read_as_well_as_the_originals(data_dir, put):
    data = read_dataset(data_dir / "mnist" / "train-images-idx3-ubyte.gz")
    model = SVC(C=10).fit(data.X[:2000], data.y[:2000])
    X, y, rng, paths = data.X[-200:], data.y[-200:], np.random.default_rng(0), []
    for number, row in enumerate(X):
        side = int(rng.integers(60, 200))
        digit = Image.fromarray(255 - row.reshape(28, 28)).resize((side, side))
        page = Image.new("L", (320, 240), 255)
        page.paste(digit, (int(rng.integers(320 - side)), int(rng.integers(240 - side))))
        paths.append(put(page, f"{number}.jpg"))
    rows = read_pictures(paths, Framing.of(data.X, (28, 28)))
    assert model.score(rows, y) >= model.score(X, y) - 0.015 > 0.9
