from tests.harness.routes import Route

ROUTES = [Route("viewer", "GET", "/teams/{team}/findings")]
OWN_TOKEN = []
PAGES = {
    "owner": ["teams/<team>/remedies/model"],
    "admin": [f"teams/<team>/remedies/{route}" for route in ("rule", "rule/reach", "setup")],
}
