from tests.harness.routes import Route

ROUTES = [
    Route("admin", "GET", "/backends"),
    Route("admin", "POST", "/backends", {"name": "runner", "command": "true", "variables": {"A": "b"}}),
    Route("admin", "GET", "/backends/{name}"),
    Route("admin", "POST", "/backends/{name}/try"),
    Route("admin", "DELETE", "/backends/{name}"),
    Route("owner", "POST", "/teams/{team}/members/{name}/token"),
]
OWN_TOKEN = [
    Route("member", "GET", "/member"),
    Route("member", "POST", "/member/heartbeat"),
    Route("member", "GET", "/member/mail"),
    Route("member", "POST", "/member/mail/ack", {"ack": []}),
    Route("member", "POST", "/member/calls", {"id": "one", "tool": "task_list", "input": {}}),
    Route("member", "POST", "/member/permissions", {"id": "two", "tool": "bash", "input": {"command": "make"}}),
    Route("member", "GET", "/member/calls/{id}"),
    Route("member", "DELETE", "/member/calls/{id}"),
    Route("member", "POST", "/member/calls/{id}/result", {"result": "Made."}),
    Route("member", "POST", "/member/end-turn", {"text": "Done."}),
    Route("member", "POST", "/mcp", {"jsonrpc": "2.0", "id": 1, "method": "ping"}),
]
PAGES = {
    "owner": ["teams/<team>/members/<name>/token"],
    "admin": [f"settings/backends{path}" for path in ("", "/add", "/<name>/try", "/<name>/remove")],
}
