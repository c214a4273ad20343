ROUTES = []
OWN_TOKEN = []
PAGES = {"outsider": ["projects"], "viewer": ["projects/<project_id>"]}
