"""Every route, with the least right that it needs and a body that it takes."""

from importlib import import_module

from dashboard.api.urls import api
from tests.harness.routes import Route

_AREA_NAMES = (
    "drivers.claude_code",
    "drivers.process",
    "findings",
    "mcp_tools",
    "pictures",
    "projects",
    "publishing",
    "repository_files",
    "telemetry",
    "transfer",
)
AREAS = [import_module(f"tests.{area}.routes") for area in _AREA_NAMES]
# Those that take a token of their own kind, whose areas test who may call them.
OWN_TOKEN = [route for area in AREAS for route in area.OWN_TOKEN]

PLAYBOOK = {"slug": "own", "name": "Own", "phases": [{"name": "one", "agents": [{"mode": "ask", "instruction": "Go"}]}]}


def _reads(needs, *paths):
    return [Route(needs, "GET", path) for path in paths]


def _in_team(needs, method, bodies):
    return [Route(needs, method, f"/teams/{{team}}{path}", body) for path, body in bodies.items()]


_TEAM_READS = """
    /members /members/{name} /members/{name}/transcript /messages /tasks /tasks/{id} /events /replay?at=1 /export.jsonl
    /report.md /settings /sub-teams /chats /context /memory /checkpoints /joins /joins/{id} /playbooks /playbook-runs
    /changes /changes.patch /merge /update-branch /cost /briefing /access /checks /receipt
    /revert?to=swarm/shop /timeline /processes /processes/{id}
"""

ROUTES = [
    *_reads("anyone", "/teams", "/permissions", "/questions", "/inbox", "/grants", "/me", "/tokens", "/server"),
    *_reads("anyone", "/spend", "/spend.csv"),
    *_reads("anyone", "/audit", "/audit.csv", "/audit.jsonl", "/commands", "/roles", "/presets", "/playbooks"),
    Route("anyone", "POST", "/tokens", {"name": "CI", "right": "viewer"}),
    Route("anyone", "DELETE", "/tokens/{id}"),
    Route("anyone", "GET", "/unknown-outcomes"),
    Route("anyone", "GET", "/failures"),
    Route("approver", "PATCH", "/teams/{team}", {"title": "Round in cents"}),
    Route("approver", "POST", "/teams/{team}/dismiss", {"up_to": "2026-01-01T00:00:00Z"}),
    *_in_team("owner", "POST", dict.fromkeys(["/archive", "/unarchive"])),
    Route("anyone", "POST", "/rules/import", {"permissions": {"allow": ["Edit"]}}),
    Route("viewer", "POST", "/rules/try", {"subject": "ls", "team": "shop", "rules": {"deny": ["Bash(rm *)"]}}),
    Route("approver", "POST", "/unknown-outcomes/{id}/check"),
    *_reads("viewer", "/teams/{team}", *(f"/teams/{{team}}{path}" for path in _TEAM_READS.split())),
    *_reads("viewer", "/messages/{id}", "/permissions/{id}", "/permissions/{id}/proposal", "/questions/{id}"),
    *_in_team("viewer", "POST", {"/commands": {"text": "/team:status"}, "/grants/preview": {"rules": ["Edit"]}}),
    Route("approver", "POST", "/permissions/{id}/approve", {"input": {"content": "two"}}),
    Route("approver", "POST", "/permissions/{id}/reject", {"reason": "No", "stop": False}),
    Route("approver", "POST", "/questions/{id}/answer", {"answer": "Yes"}),
    Route("approver", "DELETE", "/teams/{team}/away"),
    Route("approver", "DELETE", "/grants/{id}"),
    *_in_team("approver", "DELETE", dict.fromkeys(["/context/{key}", "/memory/{id}"])),
    *_in_team("approver", "PATCH", {"/tasks/{id}": {"subject": "A", "result": "B", "owner": "", "metadata": {"a": 1}}}),
    *_in_team(
        "approver",
        "POST",
        {
            "/messages": {"to": "lead", "text": "Hello"},
            "/comments": {"path": "a.py", "line": 1, "text": "Why?"},
            "/tasks": {"subject": "Test", "description": "All", "blocked_by": [1], "metadata": {"role": "tester"}},
            "/context": {"key": "plan", "value": {"step": 1}},
            "/memory": {"text": "Cents", "tags": ["money"]},
            "/checkpoints": None,
            "/chats": {"topic": "Prices", "max_turns": 2, "termination_message": "END"},
            "/chats/turns": {"speaker": "coder", "turns": 1},
            **dict.fromkeys(["/chats/stop", "/joins/{id}/stop", "/processes/{id}/stop"]),
            "/grants": {"rules": ["Bash(ls)"], "scope": "member", "member": "coder", "minutes": 5},
            "/away": {"rules": ["Bash(ls)"], "spend_usd": 1},
            "/members/{name}/shutdown": {"reason": "Done"},
            **dict.fromkeys(["/members/{name}/interrupt", "/members/{name}/stop", "/members/{name}/retry"]),
            **dict.fromkeys(["/interrupt", "/retry", "/pause", "/resume", "/checks"]),
        },
    ),
    *_in_team("owner", "PATCH", {"/members/{name}": {"model": "claude-haiku-5-5"}}),
    *_in_team("owner", "PATCH", {"/settings": {"budget_usd": 20, "settings": {"variables": {"A": "b"}}}}),
    *_in_team("owner", "PUT", {"/access/{username}": {"right": "viewer"}}),
    *_in_team(
        "owner",
        "POST",
        {
            "/members": {"name": "new", "role": "tester", "prompt": "Test.", "message": "Go", "worktree": "auto"},
            "/phase": {"phase": "beta"},
            "/topology": {"mode": "peer"},
            "/sub-teams": {"name": "part", "goal": "Help"},
            "/parallel-tasks": {"tasks": [{"message": "Look", "mode": "ask", "worktree": "auto"}]},
            "/swarms": {"workers": [{"name": "worker", "mode": "code"}], "task_list": ["One"]},
            "/playbook-runs": {"playbook": "feature", "task": "Build"},
            "/stages": {"playbook": "own", "stage": "one", "task": "Look", "context": "None"},
            "/merge": {"message": "Merge", "squash": True},
            "/include": {"path": ".env"},
            "/revert": {"to": "swarm/shop"},
            "/take-in": {"branch": "swarm/shop--coder"},
            **dict.fromkeys(["/update-branch", "/resolve", "/disband", "/terminate", "/reopen"]),
        },
    ),
    *_in_team("owner", "DELETE", dict.fromkeys(["/access/{username}", "?confirm=shop"])),
    *_reads("admin", "/server/preferences", "/outlets", "/people"),
    Route("admin", "POST", "/teams", {"name": "other", "workspace": "/no/such/folder", "goal": "Go", "base": "main"}),
    Route("admin", "POST", "/teams/{team}/relocate", {"workspace": "/no/such/folder"}),
    Route("admin", "POST", "/demo"),
    Route("admin", "POST", "/server/disable"),
    Route("admin", "POST", "/server/enable"),
    Route("admin", "PATCH", "/server/preferences", {"models": {"S": "small"}, "permissions": {"deny": ["Bash(rm *)"]}}),
    Route("admin", "PUT", "/server/key", {"key": "a key"}),
    Route("admin", "DELETE", "/server/key"),
    Route("admin", "GET", "/server/provider"),
    Route("admin", "PUT", "/server/provider", {"provider": "gateway", "sign_in": "none"}),
    Route("admin", "DELETE", "/server/provider/{provider}"),
    Route("admin", "POST", "/playbooks", PLAYBOOK),
    Route("admin", "DELETE", "/playbooks/{slug}"),
    Route("admin", "POST", "/outlets", {"kind": "webhook", "url": "no address"}),
    Route("admin", "POST", "/outlets/{id}/try"),
    Route("admin", "DELETE", "/outlets/{id}"),
    Route("admin", "POST", "/people", {"username": "invited", "may_create_teams": True}),
    Route("admin", "PATCH", "/people/{username}", {"active": True}),
    Route("admin", "POST", "/people/{username}/invitation"),
    *(route for area in AREAS for route in area.ROUTES),
]


def operations():
    """From the published schema, by method and path."""
    paths = api.get_openapi_schema()["paths"]
    return {
        (method.upper(), path.removeprefix("/api/v1")): paths[path][method] for path in paths for method in paths[path]
    }
