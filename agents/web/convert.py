"""A program that turns HTML into Markdown. Its standard input is JSON: the page's URL and its text."""

import json
import re
import sys
from contextlib import suppress
from urllib.parse import urljoin

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

_NOT_CONTENT = "script, style, noscript, template, svg, iframe, nav, title, a.headerlink, [role=navigation]"


def as_markdown(url: str, html: str) -> str:
    page = BeautifulSoup(html, "html.parser")
    title = " ".join(page.title.get_text().split()) if page.title else ""
    for tag in page.select(_NOT_CONTENT):
        tag.extract()
    for tag in page.select("a[href], img[src]"):
        _complete_address(tag, url)
    mains = page.select("main, [role=main]")
    content = mains[0] if len(mains) == 1 and mains[0].get_text(strip=True) else page
    converter = MarkdownConverter(heading_style="ATX", bullets="-", escape_underscores=False, escape_asterisks=False)
    try:
        text = converter.convert_soup(content)
    except RecursionError:
        text = content.get_text("\n")
    text = re.sub(r"\n{3,}", "\n\n", text).strip()
    return f"Title: {title}\n\n{text}" if title and text else text


def _complete_address(tag: Tag, url: str) -> None:
    """Makes a link one that can be fetched. Any other, such as a picture's inline data, would only cost tokens."""
    name = "href" if tag.name == "a" else "src"
    given, tag[name] = str(tag[name]).strip(), ""
    with suppress(ValueError):
        if not given.startswith("#") and (full := urljoin(url, given)).startswith(("http://", "https://")):
            tag[name] = full


if __name__ == "__main__":
    json.dump(as_markdown(*json.load(sys.stdin)), sys.stdout)
