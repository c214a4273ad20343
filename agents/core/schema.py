"""The base of every schema that reads outside input, and the value types that they share."""

from datetime import UTC, datetime
from typing import Annotated, Any, Self

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field, ValidationError

from agents.core.errors import InvalidArgument
from agents.core.text import storable

MAX_TEXT = 200_000
RESERVED_NAMES = frozenset({"human", "group", "system", "orchestrator"})


class Schema(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, populate_by_name=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, data: Any) -> Self:
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise InvalidArgument.from_validation(error) from None

    def overlaid(self, other: Self) -> Self:
        """A copy with the values that `other` was given, rather than those it has by default."""
        return self.model_copy(update={name: getattr(other, name) for name in other.model_fields_set})


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be blank")
    return text


def _not_reserved(name: str) -> str:
    if name.lower() in RESERVED_NAMES:
        raise ValueError(f"{name!r} is reserved; choose another name")
    return name


def _in_utc(moment: datetime) -> datetime:
    """The nearest time that UTC can express. PostgreSQL refuses an offset of 16 hours or more."""
    return min(max(moment, datetime.min.replace(tzinfo=UTC)), datetime.max.replace(tzinfo=UTC)).astimezone(UTC)


# A command, a path or a branch is kept exactly, so that one with a NUL is refused and never taken for another.
ExactWords = Annotated[str, Field(max_length=MAX_TEXT), AfterValidator(_not_blank)]
ExactLine = Annotated[str, Field(max_length=500), AfterValidator(_not_blank)]
# All other text is cleaned here, as it enters, so code that is given a schema need not clean it again.
Text = Annotated[str, Field(max_length=MAX_TEXT), AfterValidator(storable)]
Words = Annotated[ExactWords, AfterValidator(storable)]
Line = Annotated[ExactLine, AfterValidator(storable)]
Number = Annotated[int, Field(ge=1, le=2**31 - 1)]
Instant = Annotated[AwareDatetime, AfterValidator(_in_utc)]
TeamName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$", max_length=50), AfterValidator(_not_reserved)]
MemberName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$", max_length=64), AfterValidator(_not_reserved)]
