"""Move aliases, and remember where each has pointed."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import delete, insert, select, update

from app.errors import ServiceError
from app.names import is_name
from app.storage.database import Change, Record, fetch
from app.storage.tables import ACTIVE, aliases, models

_MOVES_KEPT = 100


def find_alias(name: str, change: Change | None = None) -> Record:
    found = fetch(select(aliases).where(aliases.c.name == name), change) if is_name(name) else []
    if not found:
        raise ServiceError(404, f"There is no alias {name!r}. GET /aliases lists them.")
    return found[0]


def aliases_of(model_id: str, change: Change | None = None) -> list[str]:
    query = select(aliases.c.name).where(aliases.c.model == model_id).order_by(aliases.c.name)
    return [alias.name for alias in fetch(query, change)]


def move_alias(change: Change, name: str, model_id: str, asked_at: int | None = None) -> None:
    """`asked_at` is the revision at which a job asked for this move; the moves of later jobs are still to come."""
    _overtake_jobs(change, name, asked_at or change.revision)
    move = {"model": model_id, "moved_at": datetime.now(UTC).isoformat()}
    found = fetch(select(aliases).where(aliases.c.name == name), change)
    if not found:
        first = insert(aliases).values(name=name, position=change.revision, model=model_id, history=[move])
        change.connection.execute(first)
    elif found[0].model != model_id:
        _set_history(change, name, [move, *found[0].history][:_MOVES_KEPT])


def roll_back_alias(change: Change, name: str) -> None:
    """Undo the last move, passing over models that have been deleted since."""
    alias = find_alias(name, change)
    earlier = select(models.c.id).where(models.c.id.in_([move["model"] for move in alias.history]))
    kept = {model.id for model in fetch(earlier, change)} - {alias.model}
    steps = next((steps for steps, move in enumerate(alias.history) if move["model"] in kept), None)
    if steps is None:
        raise ServiceError(409, f"The alias {name!r} has no earlier model to go back to.")
    _overtake_jobs(change, name, change.revision)
    _set_history(change, name, alias.history[steps:])


def delete_alias(change: Change, name: str) -> None:
    find_alias(name, change)
    _overtake_jobs(change, name, change.revision)
    change.connection.execute(delete(aliases).where(aliases.c.name == name))


def offer_alias(change: Change, model: Record, schema: dict[str, Any]) -> list[str]:
    """Point the alias that a model asked for at it, now that it is ready. Gives a warning if the alias stays."""
    if model.alias is None:
        return []
    stays = f"The alias {model.alias!r} was not moved to this model, because"
    remedy = f"PUT /aliases/{model.alias} moves it."
    if model.alias_overtaken:
        return [f"{stays} a later request changed it. {remedy}"]
    present = select(models.c.schema).join(aliases, aliases.c.model == models.c.id).where(aliases.c.name == model.alias)
    for other in fetch(present, change):
        for field, word in (("task", "task"), ("name", "target"), ("classes", "classes")):
            # Compared as text, since 1 == True.
            if repr(other.schema["target"][field]) != repr(schema["target"][field]):
                return [f"{stays} its {word} would change. {remedy}"]
    move_alias(change, model.alias, model.id, model.position)
    return []


def _set_history(change: Change, name: str, history: list[dict[str, Any]]) -> None:
    moved = update(aliases).where(aliases.c.name == name).values(model=history[0]["model"], history=history)
    change.connection.execute(moved)


def _overtake_jobs(change: Change, name: str, revision: int) -> None:
    older = update(models).where(models.c.status.in_(ACTIVE), models.c.alias == name, models.c.position < revision)
    change.connection.execute(older.values(alias_overtaken=True))
