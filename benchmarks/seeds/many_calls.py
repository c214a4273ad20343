"""Two teams that changed the same files, one with ten times the calls. No model and no tool runs."""

from pathlib import Path
from tempfile import mkdtemp

from django.utils import timezone

from agents.actions import ledger, spend_lines, teams
from agents.actions.status import set_status
from agents.core.states import CallStatus, MemberStatus, RequestStatus
from agents.core.teams import TeamSpec
from agents.models import Member, ModelCall, PermissionRequest
from agents.outbox import locked
from agents.queries.people import Person
from agents.repository.changes import required_worktree
from agents.workspace.edits import Change
from agents.workspace.git import recording
from benchmarks.parts.changes import make_repository

FILES, CALLS_IN_A_TRANSACTION = 40, 200
_PAID = {"billed": True, "cost_usd": "0.0004", "results_usd": "0.0003", "output_usd": "0.0001", "output_tokens": 10}


def write(person: Person, calls: int, workspace: Path) -> None:
    checkout = make_repository(Path(mkdtemp(dir=workspace.parent)))
    _write_team(person, "few-calls", calls // 10, checkout)
    _write_team(person, "many-calls", calls, checkout)


def _write_team(person: Person, name: str, calls: int, checkout: Path) -> None:
    members = [{"name": one} for one in ("lead", "coder-1", "coder-2")]
    team = teams.create_team(person, TeamSpec.parse({"name": name, "workspace": str(checkout), "members": members}))
    for start in range(0, calls, CALLS_IN_A_TRANSACTION):
        with locked(team) as team:
            coders = list(team.members.filter(is_lead=False))
            for coder in coders:
                set_status(coder, MemberStatus.ACTIVE)
            for number in range(start, min(start + CALLS_IN_A_TRANSACTION, calls)):
                make_call(coders[number // 10 % len(coders)], number, person.name)
            for coder in coders:
                set_status(coder, MemberStatus.IDLE)
    with locked(team) as team:
        spend_lines.recount(team)
    worktree = required_worktree(team)
    for number in range(FILES):
        (worktree.folder / f"part_{number}.py").write_text("PRICE = 2\n")
    recording.commit_shared_work(worktree)


def make_call(member: Member, number: int, approver: str) -> None:
    """Of ten calls, two are edits, two are commands and six are reads. One in 100 asked a person for the network."""
    now, path, has_asked = timezone.now(), f"part_{number // 5 % FILES}.py", number % 100 == 1
    ModelCall.objects.create(team=member.team, member=member, model="scripted", max_tokens=1, settled_at=now, **_PAID)
    if number % 5 == 0:
        diff = f"--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n-PRICE = 1\n+PRICE = 2\n"
        edit = Change(path=path, before=str(number), after=str(number + 1), diff=diff)
        columns = {"tool": "edit_file", "input": {"path": path}, "path": path, "preview": edit}
    elif number % 5 == 1:
        columns = {"tool": "bash", "input": {"command": "make test", "network": has_asked}}
    else:
        columns = {"tool": "read_file", "input": {"path": path}, "path": path}
    call = ledger.enter(member, status=CallStatus.READY, started_at=now, **columns)
    if has_asked:
        decision = {"status": RequestStatus.APPROVED, "decided_by": approver, "decided_at": timezone.now()}
        PermissionRequest.objects.create(team=member.team, member=member, call=call, created_at=now, **decision)
    ledger.finish(call, "It went well. " * 50)
    call.change(reported=True)
