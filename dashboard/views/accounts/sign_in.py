from django.contrib import auth
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme

from agents.actions import accounts


@login_not_required
def by_link(request: HttpRequest, secret: str) -> HttpResponse:
    if request.method == "HEAD":
        return HttpResponse()
    if link := accounts.redeem(secret):
        auth.login(request, link.user, "django.contrib.auth.backends.ModelBackend")
    if request.user.is_authenticated:
        page = request.GET.get("next", "")
        return redirect(page if page.startswith("/") and url_has_allowed_host_and_scheme(page, None) else "/")
    return render(request, "error.html", {"heading": "This link is used up"}, status=410)
