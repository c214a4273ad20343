"""Accounts and their secrets. Inviting and sharing are on the dashboard, which can show a link once."""

from functools import partial

from axes.models import AccessAttempt
from axes.utils import reset
from django.contrib import admin
from django.contrib.auth.models import User

from agents.actions import accounts
from agents.admin.operations import Operation
from agents.admin.site import site
from agents.admin.table import Table, brief
from agents.models import Access, ApiToken, SignInLink, Visit
from agents.queries.grants import note_on_grants_left_by
from agents.queries.people import Person


def _remove_access(person: Person, access: Access) -> None:
    accounts.set_access(person, access.team, access.user, None)


def _revoke(person: Person, token: ApiToken) -> None:
    accounts.revoke_token(person, token.pk)


def _unlock(person: Person, attempt: AccessAttempt) -> None:
    reset(username=attempt.username)


_deactivate = partial(accounts.update_person, active=False)
_promote = partial(accounts.set_administrator, administrator=True)
_demote = partial(accounts.set_administrator, administrator=False)


@admin.register(User, site=site)
class Users(Table):
    section = "People"
    secret = ("password",)
    list_display = ["username", "is_active", "is_superuser", "last_login", "date_joined"]
    list_filter = ["is_active", "is_superuser"]
    search_fields = ["username"]
    operations = (
        Operation("Deactivate", _deactivate, applies=lambda user: user.is_active, warning=note_on_grants_left_by),
        Operation("Activate", partial(accounts.update_person, active=True), applies=lambda user: not user.is_active),
        Operation("Make administrator", _promote, applies=lambda user: not user.is_superuser),
        Operation(
            "Remove as administrator", _demote, applies=lambda user: user.is_superuser, warning=note_on_grants_left_by
        ),
    )


@admin.register(Access, site=site)
class Accesses(Table):
    section = "People"
    list_display = ["user", "team", "right"]
    list_select_related = ["user", "team"]
    list_filter = ["right", "team"]
    search_fields = ["user__username", "team__name"]
    operations = (Operation("Remove", _remove_access, warning=lambda access: note_on_grants_left_by(access.user)),)


@admin.register(ApiToken, site=site)
class ApiTokens(Table):
    section = "People"
    secret = ("digest",)
    list_display = [brief("name"), "user", "right", "team", "last_used_at", "revoked_at"]
    list_select_related = ["user", "team"]
    list_filter = ["right", ("revoked_at", admin.EmptyFieldListFilter)]
    search_fields = ["name", "user__username"]
    operations = (Operation("Revoke", _revoke, applies=lambda token: not token.revoked_at),)


@admin.register(SignInLink, site=site)
class SignInLinks(Table):
    section = "People"
    secret = ("digest",)
    list_display = ["id", "user", "invitation", "expires_at", "used_at"]
    list_select_related = ["user"]
    list_filter = ["invitation", ("used_at", admin.EmptyFieldListFilter)]
    search_fields = ["user__username"]


@admin.register(Visit, site=site)
class Visits(Table):
    section = "People"
    list_display = ["user", "seen_at", "since"]
    list_select_related = ["user"]
    list_filter = ["seen_at"]
    search_fields = ["user__username"]


@admin.register(AccessAttempt, site=site)
class WrongPasswords(Table):
    section = "People"
    secret = ("get_data", "post_data")
    list_display = ["username", "ip_address", "failures_since_start", "attempt_time"]
    list_filter = ["attempt_time"]
    search_fields = ["username", "ip_address"]
    operations = (Operation("Unlock", _unlock),)
