"""The list of projects, and each project's page and settings."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from agents.actions import projects
from agents.actions.teams import require_creator
from agents.queries.projects import find_project, owns
from dashboard.access import person_of
from dashboard.forms.new_team import usable_folder
from dashboard.forms.new_team_options import FolderOptions
from dashboard.forms.projects import ProjectForm
from dashboard.forms.submission import form_action
from dashboard.panels.page import Page
from dashboard.panels.panel import Layout
from dashboard.panels.projects import project_charts, project_head, project_list, project_of, project_teams
from dashboard.views.responses import action, done, live_page, refusable


@live_page
def projects_page(page: Page) -> Layout:
    return Layout("projects/list_page.html", [project_list])


@live_page
def project_page(page: Page) -> Layout:
    return Layout("projects/page.html", [project_head, project_charts, project_teams], {"project": project_of(page)})


@never_cache
@require_safe
@refusable
def settings_page(request: HttpRequest, project_id: int) -> HttpResponse:
    """It is not live, so that saving is refused if someone else has saved since it was loaded."""
    person = person_of(request)
    project = find_project(person, project_id)
    require_creator(person)
    form, is_owner = ProjectForm(project), owns(person, project)
    if is_owner and (unset := {"check", "setup"} - project.settings.model_fields_set):
        # Saving must not take away the commands that New team has been offering.
        offered = FolderOptions(person, usable_folder(project.workspace)).values
        form.initial.update({name: offered[name] for name in unset})
    context = {"project": project, "form": form, "is_owner": is_owner, "is_empty": not project.teams.exists()}
    return render(request, "projects/settings.html", context)


@form_action
def save_settings(request: HttpRequest, project_id: int) -> HttpResponse:
    person = person_of(request)
    project = find_project(person, project_id)
    projects.require_owner(person, project)
    form = ProjectForm(project, request.POST)
    with form.accepted():
        projects.change_project(person, project, form.changes())
    return done(request, "Saved. New teams start with these settings.", go=reverse("project", args=[project.pk]))


@action
def remove(request: HttpRequest, project_id: int) -> HttpResponse:
    person = person_of(request)
    project = find_project(person, project_id)
    projects.remove_project(person, project)
    return done(request, f"Removed {project.name}.", go=reverse("projects"))
