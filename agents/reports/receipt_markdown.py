"""Renders a receipt as Markdown, for the report and for a pull request's body.

Whatever a person, an agent or a file supplied goes in a code span or a fence. There a forge mentions nobody, links and
closes no issue, and shows no HTML or image. Tasks are never written as `#3`, which a forge would take for an issue.
"""

from collections.abc import Sequence

from agents.core.findings import Finding
from agents.core.markdown import closing_nothing, code, fenced
from agents.core.receipt import CheckResult, Crossing, Permit, Receipt, ReceiptFile, ReceiptTask, Rejection
from agents.core.text import clip, duration

# Together these keep a body under the 65,536 characters that GitHub takes.
ROOM_FOR_A_LIST = 6_000
ROOM_FOR_A_TEXT = 4_000


def receipt_markdown(receipt: Receipt, *, level: int = 2, with_brief: bool = True) -> str:
    """`level` is that of its headings. Without `with_brief`, it leaves out the goal, the summary and the tasks."""
    brief = {
        "Goal": _quoted(receipt.goal),
        "The lead says": _quoted(receipt.summary),
        "Tasks": _listed([*map(_task, receipt.tasks)], receipt.task_count),
    }
    own = [f"{code(command)}, {how}. It is the team's {what}." for command, how, what in receipt.own_commands]
    crossings = [*own, *map(_crossing, receipt.left_sandbox)]
    sections = {
        receipt.verdict: _check(receipt),
        **(brief if with_brief else {}),
        "Files": _listed([*map(_file, receipt.files)], receipt.file_count) or _no_files(receipt),
        "Left the sandbox": _listed(crossings, receipt.left_sandbox_count + len(own)) or "Nothing did.",
        "Rejections": _listed([*map(_rejection, receipt.rejections)], receipt.rejection_count),
        "Findings": _listed([*map(_finding, receipt.findings)], len(receipt.findings)),
        "Time and cost": _totals(receipt),
    }
    return "\n\n".join(f"{'#' * level} {title}\n\n{text}" for title, text in sections.items() if text) + "\n"


def _check(receipt: Receipt) -> str:
    parts = ["The team has no check, so Swarmweb ran nothing."]
    if check := receipt.check:
        results = [("before the work", check.first), ("on the work", check.last)]
        parts = [text for when, result in results for text in _result(check.command, when, result)]
    if receipt.test_files:
        parts += [f"**{receipt.tests_in_words}**", _listed([*map(_file, receipt.test_files)], receipt.test_file_count)]
    if receipt.causes:
        parts += ["What is not done:", _listed([code(cause, 300) for cause in receipt.causes], len(receipt.causes))]
    return "\n\n".join(filter(None, parts))


def _result(command: str, when: str, result: CheckResult | None) -> list[str]:
    if result is None:
        return [f"{code(command)} {when}: not run."]
    commit = f", at {code(result.commit[:7])}" if result.commit else ""
    took = "" if result.seconds is None else f", in {duration(result.seconds)}"
    return [f"{code(command)} {when}{commit}: **{result.status}**{took}.", _quoted(f"{result.cause}\n{result.output}")]


def _task(task: ReceiptTask) -> str:
    owner = f", {code(task.owner)}" if task.owner else ""
    took = "" if task.seconds is None else f", {duration(task.seconds)}"
    return f"Task {code(task.number)}: {code(task.subject)} ({code(task.status)}{owner}{took})"


def _file(file: ReceiptFile) -> str:
    counts = "binary" if file.binary else f"+{file.added:,} \u2212{file.removed:,}"
    members = f", by {', '.join(map(code, file.members[:5]))}" if file.members else ""
    tasks = f", for task {', '.join(map(code, file.tasks[:5]))}" if file.tasks else ""
    return f"{code(file.path, 300)}: {file.status}, {counts}{members}{tasks}{' (uncertain)' * file.uncertain}"


def _no_files(receipt: Receipt) -> str:
    return "The team's files could not be read." if receipt.fault else "There is no change to merge."


def _crossing(crossing: Crossing) -> str:
    step = crossing.step
    return f"{code(step.what)} by {code(step.member)}, {crossing.how}. {_permit(step.permit)}."


def _permit(permit: Permit) -> str:
    words = permit.model_copy(update={"person": permit.person and code(permit.person)}).words()
    return f"{words} {code(permit.rule)}" if permit.rule else words


def _rejection(rejection: Rejection) -> str:
    rule = f"Denied by the rule {code(rejection.rule)}" if rejection.rule else "Denied"
    verdict = f"Rejected by {code(rejection.person)}" if rejection.person else rule
    reason = f": {code(rejection.reason)}" if rejection.reason else "."
    return f"{code(rejection.what)} by {code(rejection.member)}. {verdict}{reason}"


def _finding(finding: Finding) -> str:
    """Its words can hold members' names, and an imported receipt's can be anything."""
    amount = f"{finding.cost_usd or 0:,.2f} USD" if finding.seconds is None else duration(finding.seconds)
    return f"**{amount}**: {code(finding.text.replace('`', ''), 500)}"


def _totals(receipt: Receipt) -> str:
    times = f"{duration(receipt.seconds)}, with {duration(receipt.waiting_seconds)} spent waiting for people"
    return f"{times}. {receipt.cost_usd:,.2f} USD. {receipt.decisions_in_words.capitalize()}."


def _quoted(text: str) -> str:
    return fenced(closing_nothing(clip(text, ROOM_FOR_A_TEXT)))


def _listed(items: Sequence[str], total: int) -> str:
    lines, room = [], ROOM_FOR_A_LIST
    for item in items:
        if (room := room - len(item) - 3) < 0:
            break
        lines.append(f"- {item}")
    return "\n".join([*lines, *([f"- And {total - len(lines):,} more."] if total > len(lines) else [])])
