from django.urls import path

from dashboard.views.team.page import team_page

urlpatterns = [
    path("teams/<team>", team_page, name="team"),
    path("teams/<team>/<tab>", team_page, name="team-tab"),
]
