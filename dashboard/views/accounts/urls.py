from django.urls import path

from dashboard.views.accounts import sign_in

urlpatterns = [
    path("sign-in/<secret>", sign_in.by_link),
]
