from tests.harness.routes import Route

ROUTES = [
    Route("anyone", "GET", "/projects"),
    Route("anyone", "GET", "/projects/{id}"),
    Route(
        "admin", "PATCH", "/projects/{id}", {"name": "Shop", "check": "make test", "permissions": {"deny": ["Edit"]}}
    ),
    Route("viewer", "GET", "/teams/{team}/comparison"),
    Route("admin", "DELETE", "/projects/{id}"),
    Route("admin", "POST", "/teams/{team}/rerun", {"name": "again", "base": "none", "settings": {"mode": "ask"}}),
]
OWN_TOKEN = []
PAGES = {
    "outsider": ["projects"],
    "viewer": ["projects/<project_id>", "teams/<team>/compare"],
    "admin": [
        "new/folders",
        "teams/<team>/rerun",
        "teams/<team>/rerun/start",
        *(f"projects/<project_id>/{path}" for path in ("settings", "settings/save", "remove")),
    ],
}
