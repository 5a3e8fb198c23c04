"""The durable queue: each accepted job becomes a DBOS workflow, which exactly one replica holds at a time."""

from threading import Timer

from dbos import DBOS, SetWorkflowID, WorkflowSerializationFormat
from sqlalchemy import select

from app.errors import problem
from app.jobs.cluster import Cluster
from app.jobs.escort import see_job_through
from app.models.records import active_job, end_job
from app.settings import settings
from app.storage.database import engine, fetch
from app.storage.tables import ACTIVE, models

_QUEUE = "training"
_WORKFLOW_VERSION = "1"  # DBOS would derive one from the source, and an upgrade would strand the jobs of the last.
_MOST_RECOVERIES = 10
_ENDED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]


class JobQueue:
    """A model's record is the promise to run its job, so serving processes need not load DBOS, nor wait for it."""

    def __init__(self, replica_id: str, cluster: Cluster) -> None:
        self._enqueued: set[str] = set()

        @DBOS.workflow(
            name="train",
            max_recovery_attempts=_MOST_RECOVERIES,
            serialization_type=WorkflowSerializationFormat.PORTABLE,
        )
        def train(model_id: str) -> None:
            see_job_through(cluster, model_id)  # It can safely run again from the start, and so needs no steps.
            Timer(0.01, DBOS.wake_queue, [_QUEUE]).start()  # by when this workflow's place is free

        DBOS(
            config={
                "name": "treeserve",
                "application_version": _WORKFLOW_VERSION,
                "executor_id": replica_id,
                "system_database_engine": engine(durable=False),
                "use_listen_notify": False,
                "enable_otlp": False,
                "log_level": "ERROR",
            }
        )
        DBOS.launch()
        self._train = train
        self._queue = DBOS.register_queue(
            _QUEUE, worker_concurrency=settings().concurrent_jobs, polling_interval_sec=0.25
        )

    def enqueue_accepted_jobs(self) -> None:
        active = [job.id for job in fetch(select(models.c.id).where(models.c.status.in_(ACTIVE)).order_by("position"))]
        self._enqueued.intersection_update(active)
        for model_id in active:
            if model_id not in self._enqueued:
                with SetWorkflowID(model_id):  # so that every replica may enqueue it
                    self._queue.enqueue(self._train, model_id)
                self._enqueued.add(model_id)
                DBOS.wake_queue(_QUEUE)

    def forget_ended_workflows(self) -> None:
        """And fail any job that its workflow left unfinished."""
        ended = [each.workflow_id for each in DBOS.list_workflows(status=_ENDED, load_input=False, load_output=False)]
        for model_id in ended:
            if active_job(model_id):
                end_job(model_id, problem(500, "The job was interrupted too often, or its supervisor failed."))
        if ended:
            DBOS.delete_workflows(ended)

    def holders(self) -> set[str]:
        """The replicas that have taken jobs and not ended them."""
        held = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
        return {each.executor_id for each in held if each.executor_id}

    def take_over(self, replica_id: str) -> None:
        DBOS.recover_workflows([replica_id])
        DBOS.wake_queue(_QUEUE)
