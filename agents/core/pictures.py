"""Makes a picture fit to send to a model, once, so that the same bytes can be sent at every later request."""

import base64
import hashlib
import re
import threading
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from io import BytesIO
from math import ceil, sqrt
from typing import Annotated

from PIL import Image, ImageOps
from pydantic import Field

from agents.core.errors import InvalidArgument

# The API refuses a longer side once a request has over 20 pictures, and 5 MB for one.
MAX_SIDE = 2000
MAX_BYTES = 750_000
MAX_TOKENS = 2_700  # A screenshot of 1920 by 1080 pixels keeps its size.
MAX_PIXELS = 64_000_000  # Decoding this many takes 256 MB.
MOST_AT_ONCE = 6  # In one goal, message, rejection or result.

# Agents name a stored picture by this, and the start of its digest.
PREFIX, NAME_LENGTH = "picture:", 12

Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Digests = Annotated[list[Digest], Field(max_length=MOST_AT_ONCE)]
Attached = Annotated[
    list[str], Field(max_length=MOST_AT_ONCE, description="PNG, JPEG, GIF or WebP files, as base64 or `data:` URLs.")
]

_PATCH = 28  # The API charges a token for each square of this many pixels a side.
_SIGNATURES = {
    "PNG": re.compile(rb"\x89PNG\r\n\x1a\n"),
    "JPEG": re.compile(rb"\xff\xd8\xff"),
    "GIF": re.compile(rb"GIF8[79]a.{0,1000}?\x00", re.DOTALL),  # A text may begin with these letters too.
    "WEBP": re.compile(rb"RIFF.{4}WEBPVP8", re.DOTALL),
}
_PLAIN_MODES = ("RGB", "RGBA", "L", "LA", "P", "1")
_decoding = threading.Semaphore(2)

warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # MAX_PIXELS is lower than Pillow's own limit.


@dataclass(frozen=True)
class Fitted:
    """A picture as it is stored and sent. `remark` tells a model how it differs from the file that it came from."""

    data: bytes = field(repr=False)
    media_type: str
    width: int
    height: int
    remark: str = ""

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.data).hexdigest()

    @property
    def caption(self) -> str:
        return f"[{name_of(self.digest)}, {self.width}x{self.height} pixels.{self.remark}]"


def name_of(digest: str) -> str:
    return f"{PREFIX}{digest[:NAME_LENGTH]}"


def tokens_of(width: int, height: int) -> int:
    return ceil(width / _PATCH) * ceil(height / _PATCH)


def format_of(data: bytes) -> str | None:
    """Goes by the first bytes, since a file's name or a server's word for it is often wrong."""
    return next((name for name, signature in _SIGNATURES.items() if signature.match(data)), None)


def fit(data: bytes, name: str) -> Fitted:
    """Decodes the whole picture, since one that the API cannot read would spoil every later request."""
    if (kind := format_of(data)) is None:
        raise InvalidArgument(f"{name} is not a PNG, JPEG, GIF or WebP picture. Save it as one of those.")
    too_large = InvalidArgument(f"{name} has over {MAX_PIXELS:,} pixels. Crop it, or make it smaller.")
    try:
        with _decoding, Image.open(BytesIO(data), formats=[kind]) as image:
            if image.width * image.height > MAX_PIXELS:
                raise too_large
            image.verify()
            return _fitted(data, kind)
    except Image.DecompressionBombError:
        raise too_large from None
    except InvalidArgument:
        raise
    except Exception:  # Pillow's decoders raise errors of many kinds.
        raise InvalidArgument(f"{name} is a damaged or unfinished {kind} file, so it cannot be shown.") from None


def fit_base64(text: str, name: str) -> Fitted:
    encoded = "".join(text.partition(",")[2].split() if text.startswith("data:") else text.split())
    try:
        data = base64.b64decode(encoded + "=" * (-len(encoded) % 4), altchars=b"-_", validate=True)
    except ValueError:
        raise InvalidArgument(f"{name} is not base64.") from None
    return fit(data, name)


def fit_attached(texts: Sequence[str]) -> list[Fitted]:
    """Reads what a person attached. It can take a second, so it comes before any lock."""
    if len(texts) > MOST_AT_ONCE:
        raise InvalidArgument(f"Attach at most {MOST_AT_ONCE} pictures at once.", field="pictures")
    try:
        return [fit_base64(text, f"Attachment {number}") for number, text in enumerate(texts, 1)]
    except InvalidArgument as fault:
        raise InvalidArgument(fault.message, field="pictures") from None


def _fitted(data: bytes, kind: str) -> Fitted:
    """Keeps a file that needs no change as it is. Any other loses its metadata, such as where a photo was taken."""
    with Image.open(BytesIO(data), formats=[kind]) as image:
        moves = kind != "JPEG" and getattr(image, "is_animated", False)
        image.load()
        is_plain = image.format == kind and image.mode in _PLAIN_MODES and not moves and not image.getexif()
        if is_plain and len(data) <= MAX_BYTES and _allowed_size(*image.size) == image.size:
            return Fitted(data, Image.MIME[kind], *image.size)
        upright = _in_plain_colours(ImageOps.exif_transpose(image))
    size, remark = _allowed_size(*upright.size), " Only its first frame is shown." if moves else ""
    while not (encoded := _encoded(upright.resize(size, Image.Resampling.LANCZOS, reducing_gap=3), kind)):
        size = _scaled(*size, 0.8)
    if size != upright.size:
        remark += f" It was shrunk from {upright.width}x{upright.height}."
    return Fitted(*encoded, *size, remark)


def _allowed_size(width: int, height: int) -> tuple[int, int]:
    scale = min(1, MAX_SIDE / max(width, height), _PATCH * sqrt(MAX_TOKENS / (width * height)))
    while tokens_of(*_scaled(width, height, scale)) > MAX_TOKENS:
        scale *= 0.995
    return _scaled(width, height, scale)


def _scaled(width: int, height: int, scale: float) -> tuple[int, int]:
    return max(1, round(width * scale)), max(1, round(height * scale))


def _in_plain_colours(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # Converting 16 bits of grey would clip them to white.
        image = image.point(lambda value: value / 256)
    plain = image.convert("RGBA" if image.has_transparency_data else "RGB")
    plain.info = {}
    return plain


def _encoded(image: Image.Image, kind: str) -> tuple[bytes, str] | None:
    """Tries PNG first, which keeps a screenshot's text sharp. WebP stands in for JPEG where there is transparency."""
    lossy = "WEBP" if image.mode == "RGBA" and image.getchannel("A").getextrema() != (255, 255) else "JPEG"
    for name, quality in [*([] if kind == "JPEG" else [("PNG", 0)]), (lossy, 85), (lossy, 65)]:
        (image.convert("RGB") if name == "JPEG" else image).save(file := BytesIO(), name, quality=quality)
        if file.tell() <= MAX_BYTES:
            return file.getvalue(), Image.MIME[name]
    return None
