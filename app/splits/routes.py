"""The route that shows the numbers behind a choice of split."""

from fastapi import APIRouter

from app.examples import CUSTOMERS
from app.intake.posted import TableFields, read_request
from app.intake.upload import Received, Upload
from app.limits import ceilings
from app.offload import offload
from app.openapi import table_body
from app.settings import settings
from core.splits.compare import compare_splits
from core.splits.shapes import Comparison, SplitsSpec

router = APIRouter(tags=["Splits"])


class SplitsRequest(TableFields, SplitsSpec):
    pass


@router.post("/splits", openapi_extra=table_body(SplitsRequest, {"target": "churned", "data": CUSTOMERS}, raw=False))
async def splits(upload: Received) -> Comparison:
    """Each column's best split of a table, or of the rows that meet `where`, with its gain, gain ratio and Gini."""
    return await offload(_compare, upload, heavy=upload.has_many_rows)


def _compare(upload: Upload) -> Comparison:
    posted = read_request(upload, SplitsRequest)
    return compare_splits(posted.raw(), posted.fields, ceilings().classes, settings().threads)
