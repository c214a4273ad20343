from django.http import HttpResponse

from agents.queries.pictures import find_picture
from dashboard import access
from dashboard.api.auth import Request
from dashboard.api.downloads import as_picture, gives
from dashboard.api.shapes import Router

router = Router()


@router.get("/teams/{team}/pictures/{digest}", openapi_extra=gives("image/*"))
def get_picture(request: Request, team: str, digest: str) -> HttpResponse:
    """Get a picture of a message or a tool call, as the model was sent it."""
    return as_picture(find_picture(access.get_team(request.auth, team), digest))
