"""Markdown without raw HTML and without images, which would tell another host that the page was read."""

from functools import lru_cache

import nh3
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt

from dashboard.render.text import spelled_out

_PARSER = MarkdownIt("js-default", {"breaks": True}).disable("image")
_CLEANER = nh3.Cleaner(
    tags=nh3.ALLOWED_TAGS - {"img"},
    attributes={"a": {"href"}, "ol": {"start"}},
    url_schemes={"http", "https", "mailto"},
    url_relative="deny",
    set_tag_attribute_values={"a": {"target": "_blank"}},
)


@lru_cache(maxsize=256)
def markdown(text: str) -> SafeString:
    # Hidden characters are spelled out last, since an entity such as &#x202e; can also produce one.
    return mark_safe(f'<div class="prose">{spelled_out(_CLEANER.clean(_PARSER.render(text)))}</div>')
