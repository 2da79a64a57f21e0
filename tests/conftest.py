import gc
import os
from collections import Counter

import pytest
from hypothesis import settings

pytest_plugins = [
    "tests.support.databases",
    "tests.support.people",
    "tests.support.providers",
    "tests.support.tool_server",
    "tests.support.commands",
    "tests.support.browser",
    "tests.support.real_model",
    "tests.support.sites",
]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

SERVICE_FIXTURES = {"browser", "redis_url", "llama_server", "ollama"}
# Roughly how many times longer than a plain test one with this mark takes.
WEIGHTS = {"database": 20, "slow": 500, "service": 1000}


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if SERVICE_FIXTURES & set(item.fixturenames):
            item.add_marker(pytest.mark.service)
        if "database" in item.fixturenames:
            item.add_marker(pytest.mark.database)
    result = yield
    _start_with_the_slowest_files(items)
    return result


def _start_with_the_slowest_files(items):
    """Workers take a file at a time, so none is then left with a long one while the others stand idle."""
    weights = Counter()
    for item in items:
        weights[item.path] += 1 + sum(WEIGHTS.get(mark.name, 0) for mark in item.iter_markers())
    items.sort(key=lambda item: -weights[item.path])


def pytest_collection(session):
    gc.disable()


def pytest_collection_finish(session):
    """The makers' SDKs are millions of objects, which every full collection would walk."""
    gc.freeze()
    gc.set_threshold(20_000)
    gc.enable()


@pytest.fixture(autouse=True)
def _restore_environment(request):
    before = dict(os.environ)
    if not request.node.get_closest_marker("service"):
        # These reach only loopback, and each HTTP client would read every public certificate.
        os.environ.pop("SSL_CERT_FILE", None)
        os.environ["SSL_CERT_DIR"] = str(request.path.parent)
    yield
    os.environ.clear()
    os.environ.update(before)
