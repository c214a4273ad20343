"""The size of a member's first request, which it pays for again at every step."""

import json

from agents.llm.messages import Json
from benchmarks.model import Job, Model
from benchmarks.parts.changes import make_repository
from benchmarks.plan import Plan
from benchmarks.report import Section, Target, amount
from benchmarks.server import serving

MOST_WORKER_BYTES = 15_000
ROLES = {"lead": "coordinator", "member-1": "senior-engineer", "member-2": "reviewer"}
GOAL = "Cart totals are a cent off when several lines are discounted. Find the cause, mend it, and add a test."


def run(plan: Plan) -> list[Section]:
    """The team has a worktree and a check, so every part of the prompt is there."""
    members = [{"name": name, "role": role, "message": "Find why a cent is lost."} for name, role in ROLES.items()]
    with Model() as model, serving(plan.data(), model) as server:
        job = model.expect(Job(steps=0, size=len(ROLES)))
        team = {"name": job.name, "workspace": str(make_repository(plan.new_folder())), "members": members}
        server.post("/teams", team | {"goal": GOAL, "check": "true"})
        model.wait_for(job, server.program)
    requests = {role: job.first_requests[name] for name, role in ROLES.items()}
    rows = [["Role", "Request", "System prompt", "Tool definitions", "Tools"]]
    for role, body in requests.items():
        sizes = (amount(_bytes(part), "bytes") for part in (body, body["system"], body["tools"]))
        rows.append([role, *sizes, str(len(body["tools"]))])
    largest = max(_bytes(body) for role, body in requests.items() if role != ROLES["lead"])
    return [Section("The first request", rows, [Target("A worker's", largest, MOST_WORKER_BYTES, "bytes", True)])]


def _bytes(part: Json) -> int:
    """As the SDK writes it."""
    return len(json.dumps(part, separators=(",", ":"), ensure_ascii=False).encode())
