from django.apps import AppConfig


class AgentsConfig(AppConfig):
    name = "agents"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        from agents.actions.cards import require_every_kind
        from agents.actions.settle import settle
        from agents.core import waits
        from agents.outbox import give_back_connection, settling
        from agents.outbox.transactions import before_writing, report_wait_under_lock
        from agents.queries.folders import sandboxed
        from agents.reports.findings import findings_of
        from agents.repository import receipts
        from agents.tools import catalog

        require_every_kind()
        settling.connect(settle)
        waits.before_waiting.update([give_back_connection, report_wait_under_lock])
        before_writing.add(sandboxed)
        receipts.finders.add(findings_of)
        catalog.fill()
