from tests.harness.routes import Route

ROUTES = [Route("viewer", "GET", "/teams/{team}/pictures/{digest}")]
OWN_TOKEN = [Route("member", "GET", "/member/pictures/{digest}")]
PAGES = {"viewer": ["teams/<team>/pictures/<digest>"]}
