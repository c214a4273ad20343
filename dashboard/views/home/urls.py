from django.urls import path

from dashboard.views.home import teams

urlpatterns = [
    path("", teams.teams_page, name="home"),
]
