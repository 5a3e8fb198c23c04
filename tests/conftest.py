"""Fixtures that run the real service."""

import pytest

from tests.support.service import Service

pytest_plugins = ["tests.support.engines", "tests.support.postgres"]


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """One `treeserve serve` for the whole run. Tests share it, so each chooses aliases of its own."""
    running = Service(tmp_path_factory.mktemp("service")).start()
    yield running
    running.stop()


@pytest.fixture(scope="session")
def client(service):
    return service.client


@pytest.fixture(scope="session")
def train(service):
    return service.train


@pytest.fixture
def start_service(tmp_path):
    """Start further services, with settings of their own: `start_service(max_trees=5)`."""
    started = []

    def start(**settings):
        started.append(Service(tmp_path / f"service{len(started)}", **settings))
        return started[-1].start()

    yield start
    for running in started:
        running.stop()
