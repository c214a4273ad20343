"""Teams that have finished, each with its calls and decisions. No model and no tool runs."""

from pathlib import Path

from agents.actions import ledger, mail, spend_lines, summaries, teams, turns
from agents.actions.requests import approve, raise_request
from agents.core.states import CallStatus, FinishStatus
from agents.core.teams import TeamSpec
from agents.models import Member
from agents.outbox import locked
from agents.queries.attempts import attempt_of
from agents.queries.people import Person
from benchmarks.seeds.many_calls import make_call

CALLS, DECISIONS = 10, 3
SUMMARY = "Each line was rounded before the sum, which lost a cent. The sum is now rounded once, with two new tests."


def write(person: Person, count: int, workspace: Path) -> None:
    for number in range(count):
        spec = {"name": f"finished-{number}", "workspace": str(workspace), "goal": "Round the totals once."}
        team = teams.create_team(person, TeamSpec.parse(spec | {"members": [{"name": "lead"}, {"name": "coder"}]}))
        with locked(team) as team:
            mail.take_mail(lead := team.lead)
            for index in range(CALLS):
                make_call(lead, 2 + index, person.name)
            for _ in range(DECISIONS):
                _have_approved(lead, person)
            summaries.conclude(team, FinishStatus.ACHIEVED, SUMMARY)
            turns.end_turn(lead, SUMMARY)
            spend_lines.recount(team)


def _have_approved(member: Member, person: Person) -> None:
    call = ledger.enter(member, tool="bash", input={"command": "make test"}, status=CallStatus.ASKING)
    raise_request(call, attempt_of(call))
    approve(person, call.request)
    ledger.finish(call, "It passed.", exit_code=0)
    call.change(reported=True)
