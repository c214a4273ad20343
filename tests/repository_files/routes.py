from tests.harness.routes import Route

ROUTES = [
    Route("admin", "GET", "/repository-files?workspace=/no/such/folder"),
    Route("viewer", "GET", "/teams/{team}/repository-files"),
    Route("owner", "POST", "/teams/{team}/repository-files/accept", {"allow": ["Bash(ls)"]}),
    Route("owner", "POST", "/teams/{team}/repository-files/read", {"version": "old"}),
]
OWN_TOKEN = []
PAGES = {"owner": [f"teams/<team>/settings/repository/{deed}" for deed in ("accept", "read")]}
