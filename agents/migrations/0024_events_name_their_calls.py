"""Lets a search get from an event to its call, and findings to the few calls that stand out."""

from typing import Any

import django.db.models.functions.text
from django.db import migrations, models


def name_calls(apps: Any, _schema_editor: Any) -> None:
    events = apps.get_model("agents", "Event").objects
    about_calls = events.filter(type__in=["swarm/tool-called", "swarm/permission-requested"]).only("data").order_by("pk")
    last = 0
    while batch := list(about_calls.filter(pk__gt=last)[:200]):
        for event in batch:
            event.call = event.data.get("request", event.data).get("call")
        events.bulk_update(batch, ["call"])
        last = batch[-1].pk


class Migration(migrations.Migration):

    dependencies = [
        ('agents', '0023_overview'),
    ]

    operations = [
        migrations.AddField(
            model_name='event',
            name='call',
            field=models.PositiveBigIntegerField(blank=True, help_text='The tool call that it makes or asks about.', null=True),
        ),
        migrations.AddIndex(
            model_name='modelcall',
            index=models.Index(fields=['team', 'cache_write_tokens'], name='model_calls_by_cache_write'),
        ),
        migrations.AddIndex(
            model_name='toolcall',
            index=models.Index(condition=models.Q(('exit_code__gt', 0)), fields=['team', 'id'], name='failed_commands'),
        ),
        migrations.AddIndex(
            model_name='toolcall',
            index=models.Index(models.F('team'), django.db.models.functions.text.Length('result'), name='calls_by_result_size'),
        ),
        migrations.RunPython(name_calls, migrations.RunPython.noop),
    ]
