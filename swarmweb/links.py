from urllib.parse import quote

from django.conf import settings
from django.contrib.auth.models import User

from agents.actions import accounts


def sign_in_url(user: User, page: str = "") -> str:
    """It works once, and leads to `page`."""
    query = f"?next={quote(page)}" if page else ""
    return f"{settings.PUBLIC_URL}{accounts.sign_in_path(user)}{query}"
