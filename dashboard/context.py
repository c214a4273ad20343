"""Gives ordinary views the shell that live pages render for themselves."""

from functools import cached_property

from django.http import HttpRequest
from django.utils.safestring import SafeString

from dashboard.panels.page import Page
from dashboard.panels.panel import render_all
from dashboard.panels.shell import SHELL


class Shell:
    """Nothing is read until a template asks, so the admin site pays nothing."""

    def __init__(self, request: HttpRequest) -> None:
        self.request = request

    @cached_property
    def page(self) -> Page:
        return Page.of(self.request)

    @cached_property
    def panels(self) -> dict[str, SafeString]:
        return render_all(SHELL, self.page)


def shell(request: HttpRequest) -> dict[str, object]:
    return {"shell": Shell(request)}
