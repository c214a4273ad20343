from importlib import import_module

from django.apps import AppConfig


class SwarmwebConfig(AppConfig):
    name = "swarmweb"

    def ready(self) -> None:
        """Any process that can run an action must be able to send its nudges."""
        import_module("swarmweb.celery")
