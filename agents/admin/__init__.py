"""The admin site. It shows every table, and changes them only through the actions."""

from importlib import import_module

# Each registers its tables, which the site lists in this order.
for _subject in (
    "teams",
    "projects",
    "work",
    "decisions",
    "records",
    "people",
    "roles",
    "server",
    "mcp_servers",
    "backends",
    "forges",
):
    import_module(f"agents.admin.{_subject}")
