import json
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from typing import Any

from django.apps.registry import Apps
from django.db import migrations

from agents.core import price_list
from agents.core.days import quarter_of
from agents.core.prices import Price, Usage
from agents.core.purposes import Makeup

TOKENS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")


def fill(apps: Apps, schema_editor: object) -> None:
    """Works out what each stored call's money went on, from its conversation, and sums the calls into spend lines."""
    calls, lines = (apps.get_model("agents", name) for name in ("ModelCall", "SpendLine"))
    # Only an import makes a call with no room for a reply.
    calls.objects.filter(max_tokens__gt=0, team__demo=False).exclude(team__ancestor__demo=True).update(billed=True)
    server: Any = apps.get_model("agents", "Server").objects.first()
    stored = server.preferences.get("prices", {}) if server else {}
    own = {model: _price(rates) for model, rates in stored.items()}
    for member in apps.get_model("agents", "Member").objects.all():
        sums: dict[tuple[Any, ...], Any] = defaultdict(Counter)
        for call, makeup in _with_makeups(member):
            # Today's price only says how the cost, which stays as it is, divides.
            price = own.get(call.model) or price_list.listed_price(call.model) or price_list.guessed_price(own)
            split = {f"{name}_usd": usd for name, usd in makeup.split(call.cost_usd, price, _usage(call)).items()}
            calls.objects.filter(pk=call.pk).update(**split)
            sums[quarter_of(call.started_at), call.model, call.billed, call.task_id].update(
                calls=1,
                estimated_usd=call.cost_usd * call.estimated,
                guessed_usd=call.cost_usd * call.price_guessed,
                **{name: getattr(call, name) for name in ("cost_usd", *TOKENS)},
                **split,
            )
        names = _names(member.team.ancestor or member.team) if sums else {}
        lines.objects.bulk_create(
            lines(quarter=quarter, model=model, billed=billed, task_id=task, member=member, **names, **figures)
            for (quarter, model, billed, task), figures in sums.items()
        )


def _with_makeups(member: Any) -> Iterator[tuple[Any, Makeup]]:
    """Gives each settled call with what its prompt was made of, and leaves each conversation ready for its next."""
    calls = deque(member.model_calls.exclude(settled_at=None).order_by("pk"))
    by_reply = {call.reply_id: call for call in calls}
    makeup = Makeup()
    while calls and not calls[0].max_tokens:
        yield calls.popleft(), makeup
    for conversation in member.conversations.order_by("pk"):
        while calls and calls[0].started_at < conversation.created_at:
            yield calls.popleft(), makeup
        makeup = Makeup().plus(prompts=len(conversation.system.encode()) + len(conversation.tools))
        for entry in conversation.entries.order_by("pk").iterator():
            while calls and (calls[0].started_at < entry.created_at or calls[0].reply_id == entry.pk):
                yield calls.popleft(), makeup
            if entry.role == "user":
                makeup = makeup.plus(**_sizes(entry.content))
            elif entry.pk in by_reply:
                makeup = makeup.answered(_usage(by_reply[entry.pk]))
        member.conversations.filter(pk=conversation.pk).update(parts=list(makeup))
    yield from ((call, makeup) for call in calls)


def _sizes(blocks: list[dict[str, Any]]) -> Counter[str]:
    sizes: Counter[str] = Counter()
    for block in blocks:
        is_mail = block.get("text", "").startswith("<mail ")
        purpose = "results" if block["type"] == "tool_result" else "mail" if is_mail else "prompts"
        sizes[purpose] += len(json.dumps(block, ensure_ascii=False).encode(errors="replace"))
    return sizes


def _price(rates: dict[str, Any]) -> Price:
    return Price.parse({name: rate for name, rate in rates.items() if name in Price.model_fields})


def _usage(call: Any) -> Usage:
    return Usage(*(getattr(call, name) for name in TOKENS))


def _names(root: Any) -> dict[str, Any]:
    return {
        "team": root,
        "team_name": root.name,
        "project": root.project,
        "project_name": root.project.name if root.project else "",
        "person": root.created_by.username if root.created_by else "",
    }


class Migration(migrations.Migration):
    dependencies = [("agents", "0027_spend")]

    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
