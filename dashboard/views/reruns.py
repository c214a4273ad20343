"""Run again, and Compare."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from agents.actions import reruns
from agents.core.roles import PRESETS
from agents.queries.beginnings import first_playbook, founders_of, founding_options, starting_point
from agents.queries.projects import extras_for, is_vouched_for
from dashboard.access import get_team, person_of
from dashboard.forms.rerun import AS_BEFORE, RerunForm
from dashboard.forms.submission import form_action
from dashboard.forms.team_settings import choices_in_words
from dashboard.panels.comparison import comparison
from dashboard.panels.home_new import preset_choices, roster_choice
from dashboard.panels.page import Page
from dashboard.panels.panel import Layout
from dashboard.views.responses import done, live_page, refusable


@never_cache
@require_safe
@refusable
def rerun_page(request: HttpRequest, team: str) -> HttpResponse:
    """`?preset=` preselects other members."""
    person = person_of(request)
    root = get_team(person, team).root
    reruns.require_repeatable(person, root)
    point, wanted = starting_point(root), request.GET.get("preset")
    initial = {
        "preset": wanted if wanted in PRESETS else AS_BEFORE,
        "budget_usd": founding_options(root)["budget_usd"],
        "base": "HEAD" if point.fault else "",
    }
    form = RerunForm(initial=initial)
    form.fields["name"].widget.attrs["placeholder"] = reruns.next_name(root)
    as_before = roster_choice(AS_BEFORE, {member.name: member.role for member in founders_of(root)})
    context = {
        "team": root,
        "form": form,
        "point": point,
        "no_worktree": "" if point.start else reruns.without_a_worktree(root),
        "presets": [as_before, *(preset for preset in preset_choices() if preset["name"])],
        "playbook_run": first_playbook(root),
        "mode": choices_in_words([root.settings.mode])[0][1],
    }
    if extras := extras_for(root):
        is_anothers, saved_at = not is_vouched_for(person, extras.project), extras.project.changed_at
        # What the project had before the team began is not ticked, since the team was started without it.
        is_ticked = not is_anothers and saved_at is not None and saved_at >= root.created_at
        context |= {"extras": extras, "is_anothers": is_anothers, "takes_extras": is_ticked}
    return render(request, "projects/rerun.html", context)


@form_action
def rerun(request: HttpRequest, team: str) -> HttpResponse:
    person = person_of(request)
    root = get_team(person, team).root
    reruns.require_repeatable(person, root)
    form = RerunForm(request.POST)
    with form.accepted():
        again = reruns.rerun(person, root, form.spec())
    return done(request, go=reverse("team", args=[again.name]))


@live_page
def compare_page(page: Page) -> Layout:
    return Layout("projects/compare_page.html", [comparison])
