"""Permission requests, from the card to the decision. Only people decide."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from agents.actions.authority import require_right
from agents.actions.ledger import answer, proceed, refuse, unfinished_calls
from agents.actions.pictures import keep
from agents.actions.questions import close_question
from agents.core.errors import Conflict, Forbidden, InvalidArgument, Refusal, Unavailable
from agents.core.events import EventType
from agents.core.pictures import Fitted
from agents.core.schema import MAX_TEXT
from agents.core.states import SESSION_CARDS, UNFINISHED_CALL, CallStatus, QuestionKind, RequestStatus, Right
from agents.core.text import clip, storable
from agents.core.tools.workspace import EditFile
from agents.core.unmasking import unmasked_arguments
from agents.models import PermissionRequest, ToolCall
from agents.models.step_reads import checkout_of
from agents.outbox import locked, publish
from agents.permissions.gate import Command, Verdict
from agents.queries import gate
from agents.queries.attempts import Attempt, attempt_of, judged_tool, reported_preview
from agents.queries.fates import earlier_unfinished, fate_of
from agents.queries.folders import folder_of, sandboxed
from agents.queries.joins import call_result
from agents.queries.people import Person
from agents.queries.previews import follows_an_altered_edit, present_preview
from agents.workspace.edits import Change


def raise_request(call: ToolCall, attempt: Attempt, said: str = "", *, within: float | None = None) -> None:
    """`within` is how many seconds the asker can wait."""
    is_inside = attempt.is_confined or call.member.capabilities.shares_sandbox
    request = call.team.requests.create(
        member=call.member,
        call=call,
        said=storable(clip(said, 2_000)),
        sandboxed=isinstance(attempt.operation, Command) and is_inside and sandboxed(),
        fingerprint=attempt.fingerprint,
        refused_before=gate.earlier_refusal(call.team, attempt),
        expires_at=_deadline(call, within),
    )
    publish(request, EventType.PERMISSION_REQUESTED, str(request), lane=call.member.name)


def ask_again(call: ToolCall, attempt: Attempt, *, within: float | None = None) -> None:
    """Put a call before a person, because what allowed it has gone, or its diff has changed, before it could start.

    A call has at most one request, so the one that was approved is opened again.
    """
    call.change(status=CallStatus.ASKING)
    if request := PermissionRequest.objects.filter(call=call).first():
        request.change(
            status=RequestStatus.PENDING,
            decided_by="",
            decided_at=None,
            rule="",
            refused_before=gate.earlier_refusal(call.team, attempt),
            expires_at=_deadline(call, within),
        )
        publish(request, EventType.PERMISSION_REQUESTED, str(request), lane=call.member.name)
    else:
        raise_request(call, attempt, within=within)
    proceed(call.member)


def _deadline(call: ToolCall, within: float | None) -> datetime | None:
    expiry = min(filter(None, [call.team.root.settings.request_expiry, within]), default=None)
    return timezone.now() + timedelta(seconds=expiry) if expiry else None


def preview_edited(person: Person, request: PermissionRequest, arguments: dict[str, Any]) -> Change | None:
    """Checks a call's new `arguments` as `approve` would, and gives their diff if they edit a file. Nothing changes."""
    request = PermissionRequest.objects.select_related("call").filter(pk=request.pk).first() or request
    _require_undecided(person, request)
    attempt, _ = _judge_edited(request.call, arguments)
    return _preview(request.call, attempt, arguments)


def approve(
    person: Person, request: PermissionRequest, edited: dict[str, Any] | None = None, *, whole: bool = False
) -> PermissionRequest:
    """`edited` arguments take the place of those of the same name. The others stay, unless `edited` is `whole`."""
    arguments = edited if edited and whole else request.call.arguments | (edited or {})
    # This runs git, so it comes before the lock. The file's hash is checked again when it is written.
    preview = preview_edited(person, request, arguments) if arguments != request.call.arguments else None
    return approve_previewed(person, request, arguments, preview)


def approve_previewed(
    person: Person, request: PermissionRequest, arguments: dict[str, Any], preview: Change | None
) -> PermissionRequest:
    """Approves `arguments` with what `preview_edited` gave for them. Only that change will be written."""
    if arguments == request.call.arguments:
        return decide_together(person, [request], approved=True)[0]
    with locked(request) as request:
        _require_undecided(person, request)
        call = request.call
        _, verdict = _judge_edited(call, arguments)
        call.change(
            edited_input=arguments, secret_edited_input=_with_secrets(call, arguments), verdict=verdict, preview=preview
        )
        let_through(request, person.name)
        return request


def _look_at_file(person: Person, request: PermissionRequest) -> Change | Refusal | None:
    """Finds what an edit that is next in line would do now, so that whoever approves it hears at once if it cannot run.

    This may run git, so it comes before the lock.
    """
    _require_undecided(person, request)
    call = request.call
    if not call.preview or not call.member.capabilities.runs_tools_here or earlier_unfinished(call):
        return None
    if (checkout := checkout_of(call.member)) and not checkout.ready:
        return None
    try:
        return present_preview(call, folder_of(call.member))
    except Refusal as refusal:
        return refusal


def _approve_unedited(person: Person, request: PermissionRequest, found: Change | Refusal | None) -> None:
    _require_undecided(person, request)
    _clear_refusals(request)
    let_through(request, person.name)
    if isinstance(found, Refusal):
        refuse(request.call, found)
    elif found:
        take_preview(request.call, found, attempt_of(request.call))


def take_preview(call: ToolCall, present: Change, attempt: Attempt) -> bool:
    """Stores the change that the call will write. Gives False, and asks again, if a person approved other lines."""
    if (shown := call.preview) == present:
        return True
    call.change(preview=present)
    request = shown and PermissionRequest.objects.filter(call=call).first()
    if shown and request and request.is_approved_in_person and shown.changed_lines != present.changed_lines:
        ask_again(call, attempt)
        return False
    return True


def reject(
    person: Person, request: PermissionRequest, reason: str = "", *, stop: bool = False, pictures: Sequence[Fitted] = ()
) -> PermissionRequest:
    """With `stop`, the member's other calls are called off too, so it reads the reason before doing anything else."""
    if len(reason) > MAX_TEXT:
        raise InvalidArgument(f"The reason may be at most {MAX_TEXT:,} characters long.")
    with locked(request) as request:
        _require_undecided(person, request)
        if pictures and not request.member.capabilities.reads_mail:
            raise InvalidArgument(f"{request.member.name} can be given only words.", field="pictures")
        request.call.change(pictures=keep(request.team, pictures))
        record_rejection(request, person.name, reason)
        for other in unfinished_calls(request.member) if stop else ():
            if other.status == CallStatus.OPEN:
                cut_short(other, "a person rejected another call of this reply and said to stop")
            elif other.started_at is None:
                call_off(other, Forbidden("Not run: a person rejected another call of this reply and said to stop."))
        return request


def record_rejection(request: PermissionRequest, by: str, reason: str) -> None:
    """Reject a request on the caller's authority, so that no grant lets an equal one through."""
    request.change(blocks_repeats=True)
    _close(request, RequestStatus.REJECTED, by, reason)
    _mark_equals(request, refusal=request)
    if not request.call.finished:
        why = f"Their reason: {reason}" if reason.strip() else "They gave no reason."
        why += " They attached pictures." if request.call.pictures else ""
        refuse(request.call, Forbidden(f"A person rejected this call, and it did not run. {why}"), CallStatus.REJECTED)


def decide_together(
    person: Person,
    requests: list[PermissionRequest],
    *,
    approved: bool,
    reason: str = "",
    stop: bool = False,
    pictures: Sequence[Fitted] = (),
) -> list[PermissionRequest]:
    """One decision for a card of equal requests. Gives those it decided: any that someone else has stay as they are."""
    undecided = [request for request in requests if request.status == RequestStatus.PENDING]
    found = {request.pk: _look_at_file(person, request) for request in undecided if approved}
    with locked(requests[0]) as first:
        rows, decided = first.team.requests.filter(pk__in=[request.pk for request in requests]), []
        for index, request in enumerate(list(rows.filter(status=RequestStatus.PENDING)) or [first]):
            if index and request.status != RequestStatus.PENDING:
                continue  # called off by the `stop` of one before it
            if approved:
                _approve_unedited(person, request, found.get(request.pk))
            else:
                reject(person, request, reason, stop=stop, pictures=pictures)
            decided.append(request)
        return decided


def expire(request: PermissionRequest) -> None:
    with locked(request) as request:
        if request.status == RequestStatus.PENDING and request.expires_at and request.expires_at <= timezone.now():
            _close(request, RequestStatus.EXPIRED)
            refusal = Forbidden("Nobody decided in time, so the request expired and the call did not run.")
            refuse(request.call, refusal, CallStatus.REJECTED)


def let_through(request: PermissionRequest, by: str, rule: str = "") -> None:
    request.change(rule=rule)
    request.call.change(status=CallStatus.READY)
    _close(request, RequestStatus.APPROVED, by)
    proceed(request.member)


def call_off(call: ToolCall, refusal: Refusal) -> None:
    """End a call that has not started, and withdraw its card."""
    close_card(call)
    refuse(call, refusal, CallStatus.CANCELLED)


def close_card(call: ToolCall) -> None:
    """Withdraw the call's card, if it has one. The caller gives the call its result."""
    if call.status == CallStatus.ASKING:
        _close(call.request, RequestStatus.CANCELLED)
    elif call.status == CallStatus.OPEN:
        for question in call.questions.filter(kind__in=SESSION_CARDS):
            close_question(question)


def cut_short(call: ToolCall, why: str) -> None:
    """End a call, whatever it is waiting for."""
    if call.joins.exists():
        answer(call, call_result(call))
    elif question := call.questions.filter(kind=QuestionKind.ASK).first():
        refuse(
            call,
            Unavailable(f"No answer yet: {why}. Any answer to {question} will come as mail."),
            CallStatus.CANCELLED,
        )
    elif call.started_at and call.status != CallStatus.OPEN:
        refuse(call, Unavailable(f"Aborted while it ran, so it may have had effects: {why}."), CallStatus.CANCELLED)
    else:
        call_off(call, Unavailable(f"Not carried out: {why}."))


def _require_undecided(person: Person, request: PermissionRequest) -> None:
    require_right(person, request.team, Right.APPROVER)
    if request.status != RequestStatus.PENDING:
        by = f" by {request.decided_by}" if request.decided_by else ""
        withdrawn = request.status == RequestStatus.CANCELLED
        fate = f" {fate_of(request.call).sentence}" if withdrawn else ""
        raise Conflict(f"This request was already {request.status}{by}.{fate}")


def _judge_edited(call: ToolCall, new_input: dict[str, Any]) -> tuple[Attempt, Verdict]:
    if not call.member.capabilities.takes_edited_calls:
        raise InvalidArgument(f"{call.member.name} cannot take an edited call. Approve it as it is, or reject it.")
    attempt = attempt_of(call, new_input)
    if not call.member.capabilities.runs_tools_here:
        _require_same_kinds(call.input, new_input)
    _with_secrets(call, new_input)  # It refuses an edit whose masks cannot be told apart.
    verdict = gate.judge(call.member, attempt)
    if verdict.outcome == "deny":
        raise Forbidden(verdict.reason)
    return attempt, verdict


def _with_secrets(call: ToolCall, new_input: dict[str, Any]) -> Any:
    """The edited arguments with the secrets of the original put back, or None if it held none."""
    if call.secret_input is None:
        return None
    return unmasked_arguments(new_input, call.input, call.secret_input, folder_of(call.member).secrets().sensitive)


def _require_same_kinds(old_input: dict[str, Any], new_input: dict[str, Any]) -> None:
    """We have no schema for another program's tool, and rules can read a command or a path only as text."""
    for name, old in old_input.items():
        if isinstance(old, str) and not isinstance(new_input.get(name, old), str):
            raise InvalidArgument(f"{storable(name)}: it must stay text.")


def _preview(call: ToolCall, attempt: Attempt, new_input: dict[str, Any]) -> Change | None:
    if not attempt.is_confined:
        return reported_preview(attempt.operation, new_input)
    tool = judged_tool(call.tool)
    change = tool.preview_of(folder_of(call.member), new_input, _edits_before(call), None)
    if isinstance(tool.parse(new_input), EditFile) and follows_an_altered_edit(call):
        return change  # It replaces only the text that it names, so it cannot undo the earlier decision.
    if (
        change
        and (shown := call.preview)
        and (change.path == shown.path or new_input.get("path") == call.input.get("path"))
    ):
        _require_same_version(shown, change)
    return change


def _require_same_version(shown: Change, change: Change) -> None:
    """The person's text was made from the version on the card, so it would undo whatever has happened since."""
    if (change.path, change.before) != (shown.path, shown.before):
        raise Conflict(
            f"{shown.path} is no longer the version that this request showed, so your edit could erase newer work. "
            "Nothing was decided. Reject the request and say what you want, and the agent will read the file again."
        )


def _edits_before(call: ToolCall) -> list[Any]:
    waiting = call.member.calls.filter(reported=False, status__in=UNFINISHED_CALL, pk__lt=call.pk)
    return [judged_tool(other.tool).parse(other.arguments) for other in waiting if other.preview]


def _close(request: PermissionRequest, status: RequestStatus, by: str = "", reason: str = "") -> None:
    request.change(status=status, decided_by=by, reason=storable(reason), decided_at=timezone.now())
    is_edited = status == RequestStatus.APPROVED and request.call.edited_input is not None
    verb = "Edited and approved" if is_edited else status.capitalize()
    publish(request, EventType.PERMISSION_RESOLVED, f"{verb} {request}", lane="human")


def _equals(request: PermissionRequest) -> QuerySet[PermissionRequest]:
    return PermissionRequest.objects.filter(team__in=request.team.family(), fingerprint=request.fingerprint)


def _clear_refusals(request: PermissionRequest) -> None:
    if request.refused_before_id:
        for refusal in _equals(request).filter(blocks_repeats=True):
            refusal.change(blocks_repeats=False)
        _mark_equals(request, refusal=None)


def _mark_equals(request: PermissionRequest, refusal: PermissionRequest | None) -> None:
    for other in _equals(request).filter(status=RequestStatus.PENDING).exclude(pk=request.pk):
        other.change(refused_before=refusal)
        publish(other, EventType.PERMISSION_UPDATED, str(other), lane=other.member.name)
