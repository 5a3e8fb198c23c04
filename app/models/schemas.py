"""What is asked of a model and what is told of it, over HTTP."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field, create_model

from app.errors import Problem
from app.intake.posted import TableFields
from app.names import AliasName
from core.report import Report
from core.spec import TrainingSpec


class TrainingRequest(TableFields, TrainingSpec):
    alias: AliasName | None = Field(None, description="A name to point at the model once it is ready.")

    def spec(self) -> TrainingSpec:
        return TrainingSpec(**{name: getattr(self, name) for name in TrainingSpec.model_fields})


class Progress(BaseModel):
    stage: str = Field(description="What the job is doing.")
    done: int = Field(description="The steps of this stage that are done.")
    total: int = Field(description="The steps that it has in all.")


class Job(BaseModel):
    id: str = Field(description="The model's id.")
    aliases: list[str] = Field(description="The aliases that point at it.")
    status: Literal["queued", "running", "ready", "failed", "cancelled"] = Field(description="Where its job stands.")
    progress: Progress = Field(description="How far its job has come.")
    dataset: str | None = Field(description="The dataset that it was trained on; null for a table sent inline.")
    table_sha256: str | None = Field(description="The training table's SHA-256; null for an imported model.")
    error: Problem | None = Field(description="Why its job failed.")
    created_at: datetime = Field(description="When it was asked for.")


def _once_ready(name: str) -> Any:
    field = Report.model_fields[name]
    return field.annotation | None, Field(description=field.description)  # type: ignore[operator]


ModelView = create_model(
    "Model",
    __base__=Job,
    __doc__="A model and its job. What only training can tell is null until the model is ready.",
    **{name: _once_ready(name) for name in Report.model_fields},
)
