"""Where we rely on what a library does not promise. Run these before raising its ceiling in pyproject.toml.

jsonschema's pattern engine is tried in tests/catalog/wire/test_patterns.py, aiohttp's connections in
tests/catalog/wire/test_network.py, Uvicorn's in tests/geo_site/server/test_connections.py, and the SQLite
backend's behaviour in tests/geo_site/test_sqlite.py.
"""

import re
import tomllib
from contextlib import closing
from pathlib import Path

import pytest
from django.db import connection, connections
from kombu import Connection
from kombu.transport import sqlalchemy

from finops.identity.people import LinkTokens
from geo_site.server import embedded_queue
from geo_site.sqlite.base import DatabaseWrapper
from geo_site.sqlite.connection import Cursor
from routing.admin.task_types import TaskTypeForm

HOOKS = {
    DatabaseWrapper: "_start_transaction_under_autocommit _commit _rollback _close create_cursor",
    Cursor: "convert_query",
    LinkTokens: "_make_hash_value",
    TaskTypeForm: "_save_m2m",
}
# By catalog/common/sql.py and commits.py.
READ = "force_debug_cursor run_on_commit needs_rollback wrap_database_errors"


@pytest.mark.parametrize("library", ["aiohttp", "django", "jsonschema", "kombu", "uvicorn"])
def test_the_library_has_a_ceiling(library):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert any(re.fullmatch(rf"{library}>=[\d.]+,<[\d.]+", each) for each in project["dependencies"])


def test_django_still_has_what_we_override_and_read():
    for ours, names in HOOKS.items():
        assert [name for name in names.split() if not hasattr(ours.__base__, name)] == []
    assert [name for name in READ.split() if not hasattr(connection, name)] == []
    assert connections._connections.default is connections["default"]  # Replaced in geo_site/apps.py.


def test_the_embedded_queue_is_polled_only_when_it_has_a_message(settings, tmp_path, monkeypatch):
    settings.CELERY_BROKER_URL = url = f"{embedded_queue.SCHEME}{tmp_path}/queue.sqlite3"
    polls, get = [], sqlalchemy.Channel._get
    monkeypatch.setattr(sqlalchemy.Channel, "_get", lambda *given, **_: polls.append(1) or get(*given))
    for name in ("Channel", "polling_interval"):  # To have them put back.
        monkeypatch.setattr(sqlalchemy.Transport, name, getattr(sqlalchemy.Transport, name))
    embedded_queue.poll_quickly("work")
    with Connection(url) as broker, closing(broker.SimpleQueue("work", no_ack=True)) as queue:
        with pytest.raises(queue.Empty):
            queue.get(timeout=0.05)
        assert not polls
        queue.put("wake")
        assert (queue.get(timeout=30).payload, len(polls)) == ("wake", 1)
    embedded_queue.prune()
    with closing(embedded_queue._connect()) as file:
        assert file.execute("SELECT * FROM kombu_message").fetchall() == []
