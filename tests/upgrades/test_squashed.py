"""A new database is made in one step, and a stored one in many. Both must come to the same tables."""

from django.apps import apps
from django.db.migrations.autodetector import MigrationAutodetector
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.state import ProjectState


def test_the_single_migrations_end_at_todays_models_too():
    loader = MigrationLoader(None, replace_migrations=False)
    leaves = [node for node in loader.graph.leaf_nodes() if not loader.graph.nodes[node].replaces]

    changes = MigrationAutodetector(loader.project_state(leaves), ProjectState.from_apps(apps)).changes(loader.graph)

    assert changes == {} and len([app for app, _ in leaves if app == "agents"]) == 1
