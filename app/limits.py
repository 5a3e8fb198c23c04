"""The settings' limits, in the forms that the readers and the engine take."""

from app.settings import settings
from app.tables.limits import TableLimits
from core.spec import Ceilings


def table_limits() -> TableLimits:
    given = settings()
    return TableLimits(int(given.max_upload_bytes), int(given.max_json_bytes), given.max_columns)


def ceilings() -> Ceilings:
    given = settings()
    return Ceilings(classes=given.max_classes, trees=given.max_trees, candidates=given.max_candidates)
