from django.urls import include, path

from dashboard.views.tabs import downloads, members

_of_a_member = [
    path("message", members.message),
    path("interrupt", members.interrupt),
    path("shut-down", members.shut_down),
    path("stop", members.stop),
    path("retry", members.retry),
    path("model", members.change_model),
    path("steps/<int:number>.txt", members.whole_step),
]

_of_a_team = [
    path("members/<name>/", include(_of_a_member)),
    path("export.jsonl", downloads.event_log),
    path("report.md", downloads.report),
    path("changes.patch", downloads.patch),
]

urlpatterns = [path("teams/<team>/", include(_of_a_team))]
