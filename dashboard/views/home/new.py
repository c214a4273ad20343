from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.text import capfirst
from django.views.decorators.http import require_safe
from django_htmx.http import trigger_client_event

from agents.actions import playbooks, projects, teams
from agents.actions.authority import require_admin
from agents.core.errors import Conflict, InvalidArgument, Refusal
from agents.models import Team
from agents.queries.issues import issue_named_by
from agents.queries.people import Person
from dashboard.access import person_of
from dashboard.forms.base import UploadForm
from dashboard.forms.new_team import NewTeamForm, usable_folder
from dashboard.forms.new_team_options import FolderOptions
from dashboard.forms.submission import form_action
from dashboard.panels.home import obstacles
from dashboard.panels.home_new import new_team_form
from dashboard.panels.page import Page
from dashboard.panels.panel import Context, Layout
from dashboard.views.responses import action, done, live_page, refusable


@live_page
def new_team_page(page: Page) -> Layout:
    teams.require_creator(page.person)
    return Layout("home/new.html", [obstacles, new_team_form])


@form_action
def create_team(request: HttpRequest) -> HttpResponse:
    person = person_of(request)
    teams.require_creator(person)  # before the form is read, since its answers tell which folders exist
    folder = FolderOptions(person, usable_folder(request.POST.get("workspace", "")))
    form = NewTeamForm(folder, request.POST)
    with form.accepted() as data:
        if folder.workspace and not _was_shown(folder, request.POST.get("options_for"), data["secret_files"]):
            raise Conflict(
                "this folder has other options than were shown. Check them, and start again.", field="workspace"
            )
        team = teams.create_team(person, form.spec(teams.suggest_name(data["goal"])))
    return done(
        request, _remember(person, team, form) if data["remember"] else "", go=reverse("team", args=[team.name])
    )


def _was_shown(folder: FolderOptions, shown_for: str | None, ticked: list[str]) -> bool:
    """A path may be pasted and sent before the form has followed it. That is only safe if nothing would differ."""
    if shown_for in (None, folder.workspace):
        return True
    return not ticked and FolderOptions(folder.person, usable_folder(shown_for or "")).values == folder.values


def _remember(person: Person, team: Team, form: NewTeamForm) -> str:
    """Saves the form's choices in the project. The team has started by now, so a refusal only gives a message."""
    try:
        if team.project:
            projects.change_project(person, team.project, form.project_changes())
    except Refusal as refusal:
        return f"The team has started, but nothing was remembered. {capfirst(refusal.problem_in_words)}"
    return ""


@require_safe
@refusable
def show_issue(request: HttpRequest) -> HttpResponse:
    """What the team would be given, if its goal is an issue's address."""
    try:
        context: Context = {"issue": issue_named_by(person_of(request), request.GET.get("goal", ""))}
    except InvalidArgument as refusal:
        context = {"fault": refusal.problem}
    return render(request, "home/issue.html", context)


@action
def upload_playbook(request: HttpRequest) -> HttpResponse:
    person = person_of(request)
    require_admin(person)
    with UploadForm(request.POST, request.FILES).accepted() as data:
        playbook = playbooks.upload_playbook(person, data["file"])
    response = done(request, f"Uploaded {playbook.name}.")
    return trigger_client_event(response, "playbook:uploaded", {"slug": playbook.slug})


@action
def remove_playbook(request: HttpRequest, slug: str) -> HttpResponse:
    playbooks.remove_playbook(person_of(request), slug)
    return done(request, f"Removed {slug}.")
