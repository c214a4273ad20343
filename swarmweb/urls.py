from django.urls import include, path

from agents.admin.site import site

urlpatterns = [
    path("admin/", site.urls),
    path("api/v1/", include("dashboard.api.urls", namespace="api")),
    path("", include("dashboard.urls")),
]
