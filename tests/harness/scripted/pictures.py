"""What the real Messages API refuses in a request's pictures, and what it charges for them."""

import base64
from collections.abc import Iterator
from functools import lru_cache
from io import BytesIO
from math import ceil
from typing import Any

from PIL import Image

from agents.llm.messages import Json

MAX_REQUEST_BYTES = 32 * 2**20
_MEDIA_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_USER_BLOCKS = ("text", "image", "document", "tool_result")


def blocks_in(content: Any) -> Iterator[Json]:
    """A message's blocks, with those inside its results."""
    for block in content if isinstance(content, list) else ():
        yield block
        if block["type"] == "tool_result":
            yield from blocks_in(block.get("content"))


def images_in(messages: list[Json]) -> list[Json]:
    return [block for message in messages for block in blocks_in(message["content"]) if block["type"] == "image"]


def picture_faults(messages: list[Json]) -> Iterator[str]:
    count = len(images_in(messages))
    if count > 100:
        yield f"too much media: 0 document pages + {count} images > 100"
    for index, message in enumerate(messages):
        for place, block in enumerate(blocks_in(message["content"])):
            where = f"messages.{index}.content.{place}"
            if message["role"] == "user" and block["type"] not in _USER_BLOCKS:
                yield f"{where}: Input tag {block['type']!r} does not match any of the expected tags"
            if block.get("is_error") and any(inner["type"] != "text" for inner in blocks_in(block.get("content"))):
                yield f"{where}.tool_result: all content must be type `text` if `is_error` is true"
            if block["type"] == "image" and (fault := _fault_in(block["source"], 2000 if count > 20 else 8000)):
                yield f"{where}.image.source.base64: {fault}"


def extra_characters(message: Any) -> int:
    """What to add to a message's length, so that a picture counts as its tokens of four characters, and not as text."""
    sources = [image["source"] for image in images_in([message])] if isinstance(message, dict) else []
    return sum(4 * _tokens(*_read(source["data"])[1]) - len(source["data"]) for source in sources)


def _fault_in(source: Json, longest: int) -> str:
    media_type, size = _read(source["data"])
    if len(source["data"]) > 5 * 2**20:
        return f"image exceeds 5 MB maximum: {len(source['data'])} bytes > {5 * 2**20} bytes"
    if media_type not in _MEDIA_TYPES:
        return "Could not process image"
    if media_type != source["media_type"]:
        return f"Image does not match the provided media type {source['media_type']}"
    return f"At least one of the image dimensions exceed max allowed size: {longest} pixels" * (max(size) > longest)


def _tokens(width: int, height: int) -> int:
    return min(ceil(width / 28) * ceil(height / 28), 4784)


@lru_cache(maxsize=128)
def _read(data: str) -> tuple[str, tuple[int, int]]:
    try:
        with Image.open(BytesIO(base64.b64decode(data, validate=True))) as image:
            image.load()
            return image.get_format_mimetype() or "", image.size
    except (OSError, ValueError):
        return "", (0, 0)
