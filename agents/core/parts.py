"""The bounded values that a receipt and its findings are made of."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from agents.core.text import storable

Text = Annotated[str, AfterValidator(storable)]
Count = Annotated[int, Field(ge=0, lt=2**53)]
Amount = Annotated[float, Field(ge=0, le=1e12)]


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)
