"""Tell live replicas from dead ones by their heartbeats, with no need for their clocks to agree."""

import time

from sqlalchemy import delete, insert, select, update

from app.names import new_id
from app.storage.database import engine, fetch
from app.storage.tables import replicas

EXPIRY_SECONDS = 6


class Replica:
    def __init__(self) -> None:
        self.id = new_id("r")
        self._seen: dict[tuple[str, int], float] = {}  # when each replica's present count of beats was first seen
        self._looked_at = 0.0

    def beat(self) -> None:
        with engine(durable=False).begin() as connection:
            beating = update(replicas).where(replicas.c.id == self.id).values(beats=replicas.c.beats + 1)
            if not connection.execute(beating).rowcount:
                connection.execute(insert(replicas).values(id=self.id, beats=0))

    def living(self) -> set[str]:
        """Removes those that have been silent for too long."""
        counts = [(replica.id, replica.beats) for replica in fetch(select(replicas))]
        now = time.monotonic()
        if now - self._looked_at > EXPIRY_SECONDS / 2:  # The database was away, and nobody could beat.
            self._seen.clear()
        self._seen, self._looked_at = {count: self._seen.get(count, now) for count in counts}, now
        silent = {replica_id for (replica_id, _), since in self._seen.items() if now - since > EXPIRY_SECONDS}
        for replica_id in silent:
            remove_replica(replica_id)
        return {self.id, *(replica_id for replica_id, _ in counts if replica_id not in silent)}


def remove_replica(replica_id: str) -> None:
    with engine(durable=False).begin() as connection:
        connection.execute(delete(replicas).where(replicas.c.id == replica_id))
