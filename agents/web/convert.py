"""A program that turns HTML into Markdown. Its standard input is JSON: the page's URL and its text."""

import json
import re
import sys
from contextlib import suppress
from urllib.parse import urljoin

import nh3
from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

_NOT_CONTENT = {"script", "style", "noscript", "template", "svg", "iframe", "select"}
_TAGS = nh3.ALLOWED_TAGS | {"title", "main", "section", "button", "tfoot"}
_ATTRIBUTES = {"*": {"role", "href", "src", "alt", "start", "colspan"}}
_MARKS_OF_LINKS_TO_HEADINGS = ("#", "¶", "§")


def as_markdown(url: str, html: str) -> str:
    # nh3 parses as a browser does, so it closes the tags that minified pages leave open.
    sound = nh3.clean(html, tags=_TAGS, clean_content_tags=_NOT_CONTENT, attributes=_ATTRIBUTES, link_rel=None)
    page = BeautifulSoup(sound, "html.parser")
    title = " ".join(page.title.get_text().split()) if page.title else ""
    for tag in [
        *page.select("title, nav, [role=navigation], pre button"),
        *page("a", string=_MARKS_OF_LINKS_TO_HEADINGS),
    ]:
        tag.extract()
    for tag in page.select("a[href], img[src]"):
        _complete_address(tag, url)
    mains = page.select("main, [role=main]")
    content = mains[0] if len(mains) == 1 and mains[0].get_text(strip=True) else page
    converter = MarkdownConverter(heading_style="ATX", bullets="-", escape_underscores=False, escape_asterisks=False)
    try:
        text = converter.convert_soup(content)
    except (RecursionError, ValueError):
        text = content.get_text("\n")
    text = re.sub(r"\n{3,}", "\n\n", text).strip()
    return f"Title: {title}\n\n{text}" if title and text else text


def _complete_address(tag: Tag, url: str) -> None:
    """Makes a link one that can be fetched. Any other would only cost tokens."""
    name = "href" if tag.name == "a" else "src"
    given, tag[name] = str(tag[name]).strip(), ""
    with suppress(ValueError):
        if not given.startswith("#") and (full := urljoin(url, given)).startswith(("http://", "https://")):
            tag[name] = full


if __name__ == "__main__":
    json.dump(as_markdown(*json.load(sys.stdin)), sys.stdout)
