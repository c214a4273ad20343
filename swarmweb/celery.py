"""The Celery app. A job is only a nudge, so nothing here keeps results or redelivers."""

import os
import ssl

from celery import Celery
from celery.signals import task_postrun
from django.conf import settings
from django.db import connection

# These belong to the user's own project, and Celery would let them overrule its settings.
for _name in [name for name in os.environ if name.startswith("CELERY_")]:
    del os.environ[_name]

# Celery's Django fix-up would put the current folder, often the user's project, first on the import path.
app = Celery("swarmweb", fixups=[])
app.set_default()
app.conf.update(
    task_default_queue="swarmweb",
    task_ignore_result=True,
    worker_enable_remote_control=False,
    worker_disable_rate_limits=True,
    broker_connection_max_retries=None,
    broker_connection_retry_on_startup=True,
)
if settings.REDIS_URL:
    app.conf.update(
        broker_url=settings.REDIS_URL,
        broker_use_ssl=settings.REDIS_URL.startswith("rediss:") and {"ssl_cert_reqs": ssl.CERT_REQUIRED},
        broker_transport_options={"global_keyprefix": "swarmweb:", "socket_connect_timeout": 5, "socket_timeout": 10},
        worker_prefetch_multiplier=1,
    )
else:
    app.conf.update(broker_url="memory://", broker_transport="swarmweb.broker:Transport", worker_prefetch_multiplier=0)


@task_postrun.connect
def release_connection(**_: object) -> None:
    """A pooled connection goes back after each job. A thread keeps its SQLite one, which is slow to reopen."""
    if connection.vendor != "sqlite":
        connection.close()
