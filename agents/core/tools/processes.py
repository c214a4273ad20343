"""Arguments of the tools for a member's background processes."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from agents.core.schema import Number, Schema
from agents.core.tools.workspace import DEFAULT_TIMEOUT, MAX_TIMEOUT

Seconds = Annotated[
    float, Field(ge=0, le=MAX_TIMEOUT), BeforeValidator(lambda on: DEFAULT_TIMEOUT if on is True else on)
]


class ProcessStop(Schema):
    process_id: Number


class ProcessOutput(ProcessStop):
    wait: Seconds = 0
