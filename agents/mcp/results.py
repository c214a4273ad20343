"""A tool's result as text and pictures, which is all that the ledger and a conversation keep."""

from typing import NamedTuple

from mcp import types

from agents.core.errors import InvalidArgument
from agents.core.pictures import MOST_AT_ONCE, Fitted, fit_base64
from agents.core.text import as_json


class Contents(NamedTuple):
    """The text has a caption in the place of each picture."""

    text: str
    pictures: tuple[Fitted, ...] = ()


def contents_of(result: types.CallToolResult) -> Contents:
    """A server should repeat a structured result as text, so that is added only if there is no text."""
    pictures: list[Fitted] = []
    room = 0 if result.is_error else MOST_AT_ONCE  # The API takes only text in an error.
    parts = [_block(block, pictures, room) for block in result.content]
    has_text = any(isinstance(block, types.TextContent) and block.text.strip() for block in result.content)
    if result.structured_content is not None and not has_text:
        parts.append(as_json(result.structured_content))
    return Contents("\n\n".join(filter(None, parts)), tuple(pictures))


def _block(block: types.ContentBlock, pictures: list[Fitted], room: int) -> str:
    match block:
        case types.TextContent(text=text):
            return text
        case types.ResourceLink():
            return f"[Link to {block.name}: {block.uri}] {block.description or ''}".strip()
        case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
            return f"[Resource {resource.uri}]\n{resource.text}"
        case types.EmbeddedResource(resource=types.BlobResourceContents() as resource):
            what, mime_type, data = f"Resource {resource.uri}", resource.mime_type, resource.blob
        case _:
            assert isinstance(block, types.ImageContent | types.AudioContent)
            what, mime_type, data = block.type.capitalize(), block.mime_type, block.data
    if block.type != "image" and not (mime_type or "").startswith("image/"):
        return _not_shown(what, mime_type, data, "Only text and pictures can be shown to you.")
    if len(pictures) >= room:
        return _not_shown(what, mime_type, data, f"This result can show you {room or 'no'} pictures.")
    try:
        pictures.append(fit_base64(data, "It"))
    except InvalidArgument as fault:
        return _not_shown(what, mime_type, data, fault.message)
    return pictures[-1].caption


def _not_shown(what: str, mime_type: str | None, base64: str, why: str) -> str:
    size = len(base64.rstrip("=")) * 3 // 4
    return f"[{what}: {mime_type or 'binary data'}, {size:,} bytes. {why}]"
