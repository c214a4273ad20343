"""The team page's tabs after the flow, and what they open at the side."""

from dashboard.panels.panel import Panel
from dashboard.panels.tab import Tab
from dashboard.panels.tabs import activity, changes, checks, cost, memory, runs, tasks
from dashboard.panels.timeline.tab import timeline

TABS = [
    Tab("timeline", "Timeline", timeline),
    Tab("tasks", "Tasks", tasks.tasks, tasks.progress),
    Tab("changes", "Changes", changes.changes),
    Tab("check", "Check", checks.checks, checks.status_word, for_sessions=False),
    Tab("memory", "Memory", memory.memory, memory.memory_count, for_sessions=False),
    Tab("runs", "Runs", runs.runs, runs.running_count, for_sessions=False),
    Tab("cost", "Cost", cost.cost, for_sessions=False),
    Tab("activity", "Activity", activity.activity),
]

# By the query parameter that opens each.
SIDE_PANELS: dict[str, Panel] = {"task": tasks.task_side}
