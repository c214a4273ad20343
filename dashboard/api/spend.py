from datetime import date

from django.http import HttpResponseBase
from ninja import Query
from pydantic import Field

from agents.models.base import State
from agents.reports.spend import DIMENSIONS, Dimension, SpendFilter, Sums, as_csv, as_records, bill_of, divided
from dashboard.api.auth import Request
from dashboard.api.downloads import CSV, download, gives
from dashboard.api.shapes import Output, Page, Paging, Router

router = Router()


class SumsOut(Output):
    calls: int
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    cache_write_1h_tokens: int = Field(description="Those of the cache writes that last an hour.")
    cost_usd: float
    estimated_usd: float = Field(description="The part that is for calls which were cut off.")
    guessed_usd: float = Field(description="The part that is for models with no price.")


class SpendOut(SumsOut):
    """Whatever `by` leaves out is null."""

    day: date | None
    project: str | None
    team: str | None
    team_deleted: bool | None
    model: str | None
    person: str | None = Field(description="Who started the team.")


class BillOut(Page[SpendOut]):
    total: SumsOut = Field(description="Of all that match, on any page.")
    tz: str


@router.get("/spend", response=BillOut)
def list_spend(
    request: Request, wanted: Query[SpendFilter], paging: Query[Paging], by: Query[list[Dimension] | None] = None
) -> State:
    """List what your teams have spent, by day, project, team, model and person.

    Give `by` once or more to divide it by only those.
    """
    bill = divided(bill_of(request.auth, wanted), by or DIMENSIONS)
    return paging.of(as_records(bill)) | {"total": Sums.of(bill.values()), "tz": wanted.tz}


@router.get("/spend.csv", openapi_extra=gives(CSV))
def export_spend_as_csv(request: Request, wanted: Query[SpendFilter]) -> HttpResponseBase:
    """Download the same as CSV."""
    return download("spend.csv", CSV, as_csv(bill_of(request.auth, wanted), wanted.tz))
