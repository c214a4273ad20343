from typing import Any

from django.urls import path

from dashboard.live.consumer import LiveConsumer

websocket_urlpatterns: list[Any] = [path("live", LiveConsumer.as_asgi())]  # type: ignore[arg-type]
