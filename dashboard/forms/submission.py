"""An action that is sent by a form."""

from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponseBase, JsonResponse

from dashboard.forms.base import Faults
from dashboard.views.responses import View, action


def form_action(view: View) -> View:
    """The form stays as it was typed, and static/js/forms.js puts each fault beside its field."""

    @wraps(view)
    def answer(request: HttpRequest, **route: Any) -> HttpResponseBase:
        try:
            return view(request, **route)
        except Faults as faults:
            return JsonResponse({"message": faults.message, "fields": faults.fields}, status=faults.http_status)

    return action(answer)
