"""Answers that are files rather than JSON."""

from collections.abc import Iterable
from typing import Any

from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.utils.http import content_disposition_header

from agents.core.pictures import Fitted
from agents.transfer.export import streamed

CSV = "text/csv; charset=utf-8"
JSON_LINES = "application/jsonl"
MARKDOWN = "text/markdown; charset=utf-8"
PATCH = "text/x-diff"
ZIP = "application/zip"


def gives(media_type: str) -> dict[str, Any]:
    """For a route's `openapi_extra`."""
    return {"responses": {200: {"content": {media_type: {"schema": {"type": "string"}}}}}}


def as_picture(picture: Fitted, headers: dict[str, str] | None = None) -> HttpResponse:
    """Whatever else its bytes could be taken for, a browser may only draw it, and only on our own pages."""
    inert = {
        "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; sandbox",
        "X-Content-Type-Options": "nosniff",
        "Cross-Origin-Resource-Policy": "same-origin",
    }
    return HttpResponse(picture.data, content_type=picture.media_type, headers=inert | (headers or {}))


def download(name: str, media_type: str, content: str | bytes | Iterable[str]) -> HttpResponseBase:
    headers = {"Content-Type": media_type, "Content-Disposition": content_disposition_header(True, name)}
    if isinstance(content, str | bytes):
        return HttpResponse(content, headers=headers)
    return StreamingHttpResponse(streamed(content), headers=headers)
