from io import BytesIO

import PIL.Image
import pytest

from debategraph.errors import DataError
from debategraph.images import load_image


def decoded(source):
    return PIL.Image.open(BytesIO(load_image(source).data))


def test_a_fine_image_keeps_its_bytes_and_gets_its_true_type(write, picture):
    image = load_image(write("wrong.jpg", picture()))
    assert (image.data, image.media_type) == (picture(), "image/png")
    assert load_image(image.data_uri) == image


@pytest.mark.parametrize(
    ("colour", "mode", "format", "pixel"),
    [
        ((0, 255, 255, 0), "CMYK", "JPEG", (255, 0, 0)),
        ("red", "P", "GIF", (255, 0, 0)),
        ((0, 0, 0, 0), "RGBA", "PNG", (255, 255, 255)),
        (32896, "I;16", "PNG", 128),
    ],
)
def test_other_modes_keep_their_look(colour, mode, format, pixel, picture):
    assert decoded(picture(colour, mode, format)).getpixel((0, 0)) == pytest.approx(pixel, abs=2)


def test_a_rotated_photograph_is_set_upright(picture):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    assert decoded(picture(format="JPEG", exif=exif)).size == (4, 8)


def test_unusable_images_are_refused(picture, tmp_path):
    for source, cause in [
        (picture()[:45], "damaged"),
        (b"<svg/>", "not a readable"),
        (tmp_path / "gone.png", "no image file"),
        ("https://images.invalid/a.png", "never fetched"),
        (PIL.Image.new("1", (9000, 9000)), "over the limit"),
    ]:
        with pytest.raises(DataError, match=cause):
            load_image(source)


def test_an_item_has_several_images_and_only_sampled_ones_are_checked(load, write, picture):
    write("a.png", picture("red"))
    write("b.png", picture("blue"))
    path = write("q.csv", "question,image\nq,a.png; b.png\nr,a.png\ns,gone.png\n")
    dataset = load(path, limit=2, sample="first")
    assert ([len(item.question["images"]) for item in dataset.items], len(dataset.images)) == ([2, 1], 2)
    with pytest.raises(DataError, match=r"line 4.*gone\.png"):
        load(path)
