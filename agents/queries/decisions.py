"""How much teams have asked of people."""

from agents.core.states import QuestionStatus, RequestStatus
from agents.models import PermissionRequest, Question


def count_decisions(teams: list[int]) -> int:
    """Counts the requests and questions that people decided, and not those that a grant did."""
    decided = (RequestStatus.APPROVED, RequestStatus.REJECTED)
    requests = PermissionRequest.objects.filter(team__in=teams, status__in=decided, rule="")
    questions = Question.objects.filter(team__in=teams, status=QuestionStatus.ANSWERED)
    return requests.exclude(decided_by="").count() + questions.exclude(decided_by="").count()
