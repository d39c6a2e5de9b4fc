"""An image that a client sent. Only its header and its end are read: the engine decodes it."""

import base64
import struct
import zlib
from dataclasses import dataclass, field

from toolwire.errors import InputError

MAX_BYTES = 20 * 2**20
MAX_PIXELS = 64_000_000  # A small file can decode to gigabytes in the engine.
TOO_LARGE = f"it is larger than {MAX_BYTES >> 20} MiB or {MAX_PIXELS // 10**6} megapixels"

PNG = "image/png"
JPEG = "image/jpeg"
GIF = "image/gif"
WEBP = "image/webp"
MEDIA_TYPES = frozenset({PNG, JPEG, GIF, WEBP})

_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_ENDS = {PNG: b"IEND", JPEG: b"\xff\xd9", GIF: b"\0;"}
_JPEG_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}  # The markers of the segments that give the size.
_MAX_JPEG_SEGMENTS = 1000  # Before that one.


@dataclass(frozen=True, slots=True)
class Image:
    media_type: str  # By its bytes, since clients often declare another.
    width: int
    height: int
    base64: str = field(repr=False)

    @property
    def data_url(self) -> str:
        return f"data:{self.media_type};base64,{self.base64}"


def read_image(encoded: str, where: str) -> Image | None:
    """From base64. None if it is not a whole image of one of `MEDIA_TYPES`."""
    if len(encoded.rstrip("=")) * 3 // 4 > MAX_BYTES:
        raise InputError(f"{where} has an image larger than the limit of {MAX_BYTES >> 20} MiB. Send a smaller one.")
    try:
        data = base64.b64decode(encoded + "==", altchars="-_")
        media_type, width, height = _read_header(data)
    except (ValueError, struct.error):
        return None
    if width * height > MAX_PIXELS:
        raise InputError(
            f"{where} has an image of {width} by {height} pixels, and the limit is {MAX_PIXELS // 10**6} megapixels. "
            "Scale it down."
        )
    if not (width and height and _has_its_end(media_type, data)):
        return None
    # Encoded anew, since engines differ on line breaks and padding.
    return Image(media_type, width, height, base64.b64encode(data).decode())


def blank_image(side: int = 224) -> Image:
    """A black square, to try an engine with."""

    def chunk(content: bytes) -> bytes:
        return struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))

    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)  # Three colours of eight bits.
    rows = b"IDAT" + zlib.compress(bytes(side * (1 + 3 * side)))
    data = _PNG_SIGNATURE + chunk(header) + chunk(rows) + chunk(b"IEND")
    return Image(PNG, side, side, base64.b64encode(data).decode())


def _read_header(data: bytes) -> tuple[str, int, int]:
    if data.startswith(_PNG_SIGNATURE):
        width, height = struct.unpack_from(">II", data, 16)
        return PNG, width, height
    if data.startswith((b"GIF87a", b"GIF89a")):
        width, height = struct.unpack_from("<HH", data, 6)
        return GIF, width, height
    if data.startswith(b"\xff\xd8"):
        return JPEG, *_jpeg_size(data)
    if data.startswith(b"RIFF") and data[8:12] == b"WEBP":
        return WEBP, *_webp_size(data)
    raise ValueError("an unknown signature")


def _has_its_end(media_type: str, data: bytes) -> bool:
    """A screenshot may be read while it is still being written. Some programs add data of their own after the end."""
    if media_type == WEBP:
        return len(data) >= 8 + int.from_bytes(data[4:8], "little")
    return _ENDS[media_type] in data


def _jpeg_size(data: bytes) -> tuple[int, int]:
    offset = 2
    for _ in range(_MAX_JPEG_SEGMENTS):
        prefix, marker, length = struct.unpack_from(">BBH", data, offset)
        if prefix != 0xFF:
            break
        if marker in _JPEG_FRAMES:
            height, width = struct.unpack_from(">HH", data, offset + 5)
            return width, height
        offset += 1 if marker == 0xFF else 2 + length  # Any number of 0xFF may pad a marker.
    raise ValueError("no frame")


def _webp_size(data: bytes) -> tuple[int, int]:
    match data[12:16]:
        case b"VP8 ":
            width, height = struct.unpack_from("<HH", data, 26)
            return width & 0x3FFF, height & 0x3FFF
        case b"VP8L":
            [bits] = struct.unpack_from("<I", data, 21)
            return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
        case b"VP8X":
            width, height = struct.unpack_from("3s3s", data, 24)
            return int.from_bytes(width, "little") + 1, int.from_bytes(height, "little") + 1
    raise ValueError("an unknown chunk")
