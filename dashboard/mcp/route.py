"""The route at which an external member reaches Swarmweb as an MCP server."""

from django.http import HttpResponse

from agents.models import Member
from dashboard.api.external import MemberRequest, MemberToken
from dashboard.api.shapes import FILE_AS_BODY, Router


class ToolsToken(MemberToken):
    def admits(self, member: Member) -> bool:
        return True


router = Router(auth=ToolsToken())


@router.post("/mcp", openapi_extra=FILE_AS_BODY)
def serve_mcp(request: MemberRequest) -> HttpResponse:
    """Do all that a member can, as an MCP client.

    This is the Streamable HTTP transport, with JSON answers and no session.
    """
    from dashboard.mcp import endpoint  # slow to import

    return endpoint.respond(request)
