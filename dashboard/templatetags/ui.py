"""What templates may call: `{% load ui %}`."""

from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from django import template
from django.template import Context
from django.urls import reverse
from django.utils.safestring import SafeString

from agents.core import text
from agents.core.receipt import Permit, Step
from agents.core.text import counted, headline
from agents.models import Member
from agents.models.base import State
from agents.queries.took import Took, call_took, step_took
from dashboard.panels.team.figure import Figure
from dashboard.render import marks
from dashboard.render.arguments import argument_rows
from dashboard.render.diff import diff_html
from dashboard.render.markdown import markdown
from dashboard.render.matches import marked
from dashboard.render.text import spelled_out, visible

register = template.Library()

register.simple_tag(marks.icon)
register.simple_tag(marks.state)
register.filter("markdown", markdown)
register.filter("diff", diff_html)
register.filter(marks.tool_icon)
register.filter(marks.state_icon)
register.filter(argument_rows)
register.filter("said_to", Permit.words)
register.filter(marked)
register.filter(counted)
register.filter(headline)
register.filter(call_took)
register.filter(step_took)
register.filter(text.fine_duration)
register.filter("visible", lambda value: visible(str(value)))
register.filter("spelled_out", lambda value: spelled_out(str(value)))


@register.simple_tag(takes_context=True)
def panel(context: Context, panel_id: str) -> SafeString:
    html: SafeString = (context.get("panels") or context["shell"].panels)[panel_id]
    return html


@register.simple_tag(takes_context=True)
def here(context: Context, **changes: Any) -> str:
    """This page's address with some parameters changed. None or an empty value removes one."""
    address: str = context["page"].link(**changes)
    return address


@register.simple_tag(takes_context=True)
def step_address(context: Context, step: Step) -> str:
    """Opens the transcript at that step, beside the root team's Changes."""
    page = context["page"]
    path, place = reverse("team-tab", args=[page.team.root.name, "changes"]), step.member.partition("@")[0]
    address: str = page.link(path, member=step.member, steps=f"{place}:{step.number}")
    return address


@register.simple_tag
def socket_url() -> str:
    """The websocket's address, which `{% url %}` cannot find because Channels routes it."""
    return reverse("live", urlconf="dashboard.live.consumer")


@register.simple_tag
def badge(member: Member | Figure | State | str) -> SafeString:
    """Of a member, a member's public state, or a bare name such as `human`."""
    return marks.badge(*_looks(member))


@register.simple_tag
def avatar(member: Member | Figure | State | str) -> SafeString:
    return marks.avatar(*_looks(member)[1:])


def _looks(member: Member | Figure | State | str) -> tuple[str, str, str]:
    if isinstance(member, Member | Figure):
        return member.name, member.icon, member.color
    if isinstance(member, str):
        name, icon = {"human": ("You", "person"), "system": ("Swarmweb", "logo")}.get(member, (member, "users"))
        return name, icon, "plain"
    return member["name"], member["icon"], member["color"]


@register.simple_tag
def time(at: datetime | str | None, style: str = "clock") -> str:
    """`style` is `clock` (14:09:12), `minute` (14:09), `date` (3 May, 14:09) or `age` (2m 12s, and counting)."""
    return marks.moment(at, style) if at else ""


@register.simple_tag
def took(length: Took | None) -> str:
    """How long something took, or has been going on. It is empty for None."""
    return marks.took(*length) if length else ""


@register.filter
def money(amount: Decimal | float) -> str:
    """Spending that would round to nothing still shows."""
    return f"${amount:.4f}" if 0 < amount < 0.005 else f"${amount:,.2f}"


@register.filter
def duration(length: timedelta | float) -> str:
    return text.duration(length.total_seconds() if isinstance(length, timedelta) else length)


@register.filter
def thousands(number: int) -> str:
    return f"{number:,}"
