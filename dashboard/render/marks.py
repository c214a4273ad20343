"""The small pieces that every page uses: icons, badges, states and times."""

from datetime import datetime
from functools import lru_cache

from django.templatetags.static import static
from django.utils.html import format_html
from django.utils.safestring import SafeString

from agents.core.text import fine_duration
from agents.core.tools.registry import facts_of
from agents.core.tools.reported import COMMAND_TOOLS, EDITING_TOOLS, READING_TOOLS, SEARCH_TOOLS
from agents.models.base import timestamp

# States of members, tasks and teams that share an icon with another.
_STATE_ICONS = {"done": "idle", "verified": "completed", "incomplete": "error", "in_progress": "in-progress"}
# For other programs' tools. Ours name their icons in their definitions.
_TOOL_ICONS = {
    **dict.fromkeys(READING_TOOLS, "file"),
    **dict.fromkeys(SEARCH_TOOLS, "search"),
    **dict.fromkeys(EDITING_TOOLS, "edit"),
    **dict.fromkeys([*COMMAND_TOOLS, "PowerShell"], "terminal"),
    **dict.fromkeys(["Agent", "Task"], "spawn"),
    "SendMessage": "message",
}


@lru_cache(maxsize=256)
def icon(name: str) -> SafeString:
    sprite = static("vendor/lucide-1.94.0/icons.svg")
    return format_html('<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', sprite, name)


def tool_icon(tool: str) -> str:
    return facts.icon if (facts := facts_of(tool)) else _TOOL_ICONS.get(tool, "tool")


def state_icon(name: str) -> str:
    return _STATE_ICONS.get(name, name)


def badge(name: str, icon_name: str, color: str) -> SafeString:
    return format_html('<span class="badge color-{}">{}<span>{}</span></span>', color, icon(icon_name), name)


def avatar(icon_name: str, color: str) -> SafeString:
    return format_html('<span class="avatar color-{}">{}</span>', color, icon(icon_name))


def state(name: str, words: str | None = None) -> SafeString:
    """With empty `words` only the shape shows, and the word is left for screen readers."""
    shape, word = icon(state_icon(name)), name.replace("_", " ").capitalize()
    if words == "":
        return format_html('<span class="state state-{}" role="img" aria-label="{}">{}</span>', name, word, shape)
    return format_html('<span class="state state-{}">{}{}</span>', name, shape, words or word)


def moment(at: datetime | str, style: str) -> SafeString:
    """The browser writes the text, in its own time zone. So a panel's HTML does not change as time passes."""
    return format_html('<time datetime="{}" data-as="{}"></time>', at if isinstance(at, str) else timestamp(at), style)


def took(seconds: float, since: datetime | None) -> SafeString:
    return format_html('<small class="took">{}</small>', moment(since, "age") if since else fine_duration(seconds))


def region(panel_id: str, body: str) -> SafeString:
    return format_html('<div id="{}" class="panel">{}</div>', panel_id, body)
