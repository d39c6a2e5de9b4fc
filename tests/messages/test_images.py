import base64
import io
import struct

import PIL.Image
import pytest

from tests.support.images import encoded, png
from toolwire.errors import InputError
from toolwire.messages.images import MAX_BYTES, blank_image, read_image

ENCODINGS = {
    "png": ("PNG", "RGB", {}),
    "gif": ("GIF", "P", {}),
    "jpeg": ("JPEG", "RGB", {}),
    "progressive jpeg with a profile": ("JPEG", "RGB", {"progressive": True, "icc_profile": b"\xff\xc0" * 50_000}),
    "lossy webp": ("WEBP", "RGB", {}),
    "lossless webp": ("WEBP", "RGB", {"lossless": True}),
    "webp with transparency": ("WEBP", "RGBA", {}),
}


def written(encoding):
    format, mode, options = ENCODINGS[encoding]
    file = io.BytesIO()
    PIL.Image.new(mode, (301, 47)).save(file, format, **options)
    return file.getvalue()


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_the_type_and_size_are_those_that_pillow_wrote(encoding):
    image = read_image(encoded(written(encoding)), "here")
    assert (image.media_type, image.width, image.height) == (f"image/{ENCODINGS[encoding][0].lower()}", 301, 47)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_header_that_is_cut_anywhere_gives_the_right_size_or_no_image(encoding):
    data = written(encoding)
    images = [read_image(encoded(data[:length]), "here") for length in range(200)]
    assert {(image.width, image.height) for image in images if image} <= {(301, 47)}
    assert images[9] is None


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_file_that_lacks_its_end_is_no_image_and_one_with_more_after_it_is(encoding):
    assert read_image(encoded(written(encoding)[:-10]), "here") is None
    assert read_image(encoded(written(encoding) + b"a camera's notes"), "here")


@pytest.mark.parametrize("data", ["", "A", "AAAA", "é", encoded(b"<svg/>"), encoded(png(width=0))])
def test_other_data_is_no_image(data):
    assert read_image(data, "here") is None


def test_every_spelling_of_base64_reaches_the_engine_in_the_standard_one():
    data = png() + b"\xff\xfe\xfd\xfb\xef"
    for spelled in (base64.encodebytes(data), base64.urlsafe_b64encode(data), base64.b64encode(data).rstrip(b"=")):
        assert read_image(spelled.decode(), "here").base64 == encoded(data)


def test_the_limit_on_bytes_is_exact():
    assert read_image(encoded(png().ljust(MAX_BYTES)), "here")
    with pytest.raises(InputError, match="here has an image larger than the limit of 20 MiB"):
        read_image(encoded(png().ljust(MAX_BYTES + 1)), "here")


def test_a_small_file_of_too_many_pixels_is_refused():
    def claiming(width, height):
        return encoded(png()[:16] + struct.pack(">II", width, height) + png()[24:])

    assert read_image(claiming(8000, 8000), "here")
    with pytest.raises(InputError, match="8000 by 8001 pixels, and the limit is 64 megapixels"):
        read_image(claiming(8000, 8001), "here")


def test_the_blank_image_decodes():
    image = blank_image()
    decoded = PIL.Image.open(io.BytesIO(base64.b64decode(image.base64)))
    assert decoded.getcolors() == [(image.width * image.height, (0, 0, 0))]
