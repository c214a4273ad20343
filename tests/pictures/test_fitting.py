"""Whatever a camera or a program saved becomes a picture that the API takes, or is refused with the cause."""

import struct
import zlib

import pytest
from PIL import Image

from agents.core.errors import InvalidArgument
from agents.core.pictures import MAX_BYTES, MAX_SIDE, MAX_TOKENS, fit, fit_attached, format_of, tokens_of
from tests.pictures.samples import encoded, noise, opened, plain, saved

KINDS = ["PNG", "JPEG", "GIF", "WEBP"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_picture_that_fits_keeps_its_bytes_whatever_its_name(kind):
    data = plain(size=(1920, 1080), kind=kind)

    picture = fit(data, "notes.txt")

    assert (picture.data, picture.media_type, picture.remark) == (data, f"image/{kind.lower()}", "")


@pytest.mark.parametrize(
    "image",
    [
        lambda: Image.new("RGB", (1280, 9000)),
        lambda: Image.new("RGB", (30_000, 1)),
        lambda: Image.new("P", (2001, 2001)),
        lambda: noise((1900, 1000)),
        lambda: noise((700, 600), "RGBA"),
    ],
)
def test_a_large_picture_is_shrunk_once_and_for_all(image):
    original = image()

    picture = fit(saved(original), "a.png")

    assert max(picture.width, picture.height) <= MAX_SIDE and len(picture.data) <= MAX_BYTES
    assert tokens_of(picture.width, picture.height) <= MAX_TOKENS
    assert opened(picture.data).size == (picture.width, picture.height)
    assert ("shrunk from" in picture.caption) == (opened(picture.data).size != original.size)
    assert opened(picture.data).has_transparency_data == (original.mode == "RGBA")
    assert fit(picture.data, "again").data == picture.data


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "MPO"])
def test_a_photo_is_turned_upright_and_loses_its_metadata(kind):
    photo, exif = Image.new("RGB", (80, 40), "white"), Image.Exif()
    photo.paste("black", (0, 0, 40, 40))
    exif[0x0112], exif[0x010F] = 6, "A phone"
    second = {"save_all": True, "append_images": [photo]} if kind == "MPO" else {}

    picture = fit(saved(photo, kind, exif=exif, **second), "photo")

    grey = opened(picture.data).convert("L")
    assert grey.size == (40, 80) and grey.getpixel((20, 10)) < 20 and grey.getpixel((20, 70)) > 235
    assert b"A phone" not in picture.data and picture.remark == ""


@pytest.mark.parametrize("kind", ["GIF", "PNG", "WEBP"])
def test_an_animation_gives_its_first_frame_and_says_so(kind):
    data = plain("red", kind=kind, save_all=True, append_images=[Image.new("RGB", (64, 48), "blue")])

    picture = fit(data, "spinner")

    assert "first frame" in picture.caption and opened(picture.data).convert("RGB").getpixel((1, 1))[0] > 240


def test_unusual_colours_keep_their_look():
    grey = fit(saved(Image.new("I;16", (9, 9), 0x8000)), "scan.png")
    printed = fit(saved(Image.new("CMYK", (9, 9), (0, 255, 255, 0)), "JPEG"), "flyer.jpg")

    assert opened(grey.data).getpixel((4, 4)) == (128, 128, 128)
    assert opened(printed.data).getpixel((4, 4)) == pytest.approx((255, 0, 0), abs=4)


@pytest.mark.parametrize("kind", KINDS)
def test_a_cut_file_is_refused_as_damaged(kind):
    data = saved(noise((200, 200)), kind)

    with pytest.raises(InvalidArgument, match=f"shot is a damaged or unfinished {kind} file"):
        fit(data[: len(data) // 2], "shot")


@pytest.mark.parametrize("side", [9_000, 100_000])
def test_an_enormous_picture_is_refused_before_it_is_decoded(side):
    data = plain()
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]

    with pytest.raises(InvalidArgument, match="over 64,000,000 pixels"):
        fit(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:], "map.png")


def test_text_is_no_picture():
    assert [format_of(text) for text in (b"GIF89a is a format.\n", b"<svg></svg>", b"")] == [None] * 3


def test_attachments_are_read_in_any_usual_base64_and_a_bad_one_is_named():
    text = encoded(data := saved(noise((20, 20))))
    spellings = [text, f"data:image/jpeg;base64,{text}", f"{text[:76]}\r\n{text[76:]}\n", text.rstrip("=")]

    assert {one.data for one in fit_attached([*spellings, text.translate(str.maketrans("+/", "-_"))])} == {data}
    for bad, cause in [("%%", "is not base64"), ("é", "is not base64"), (encoded(b"<svg/>"), "is not a PNG")]:
        with pytest.raises(InvalidArgument, match=f"pictures: Attachment 2 {cause}"):
            fit_attached([text, bad])
