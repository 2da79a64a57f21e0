"""Kills a real server of 0.1.0 in mid-run, and has this release finish its work. Run it by hand, in a clone:

./geo test tests/stored/upgrade.py
"""

import os
import re
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager, suppress
from decimal import Decimal

import httpx
import pytest

from geo_site.bench import services
from geo_site.demo.providers import default_author
from tests.routing.tables import sheets
from tests.support.commands import COMMAND, PROJECT, child_options
from tests.support.providers import set_up
from tests.support.runs import task

COMMIT = "9487f1d"
ROWS = sheets.comments(200)
PLAN = {
    "request": "How soon do we answer a refund request?",
    "tasks": [task("first"), task("second", "analysis", "first"), task("third", "writing", "second")],
}


class Release:
    """The `geo` command of the source in one folder."""

    def __init__(self, source, folder):
        self.source, self.folder = source, folder

    def options(self):
        options = child_options(self.folder)
        options["env"]["PYTHONPATH"] = str(self.source)
        return options

    def __call__(self, *arguments, status=0):
        done = subprocess.run([*COMMAND, *arguments], capture_output=True, timeout=300, **self.options())
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr * bool(status)

    @contextmanager
    def until_killed(self, command, key):
        port, log = services.free_port(), self.folder / f"{self.source.name}-{command}.log"
        arguments, options = [*COMMAND, command, "--port", str(port)], self.options()
        with (
            log.open("w") as output,
            subprocess.Popen(
                arguments, stdout=output, stderr=output, start_new_session=True, **options
            ) as server,
            httpx.Client(
                base_url=f"http://127.0.0.1:{port}/api/v1/",
                headers={"Authorization": f"Bearer {key}"},
                event_hooks={"response": [httpx.Response.raise_for_status]},
                timeout=120,
            ) as api,
        ):
            try:
                services.wait_until(lambda: server.poll() is not None or services.is_listening(port), 180)
                assert server.poll() is None, log.read_text()
                yield api
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(server.pid, signal.SIGKILL)
        assert "Traceback" not in log.read_text()


class StallingAuthor:
    """Leaves the second task, and every batch of rows but the first, in flight until it is let go."""

    def __init__(self):
        self.go, self.stalled = threading.Event(), {"table": [], "task": []}

    def __call__(self, prompt):
        is_table = prompt.text.startswith('{"row"')
        if sheets.rows_in(prompt)[0]["row"] > 5 if is_table else "Do second" in prompt.text:
            self.stall("table" if is_table else "task", prompt)
        return (sheets.model() if is_table else default_author)(prompt)

    def stall(self, kind, prompt):
        if not self.go.is_set():
            self.stalled[kind].append(prompt)
            self.go.wait(600)

    def has_stalled(self, call):
        return any(call.prompt is each for prompts in self.stalled.values() for each in prompts)


@pytest.fixture(params=["SQLite", "PostgreSQL and Redis"])
def storage(request, tmp_path):
    os.environ.update(GEO_HOME=str(tmp_path / "home"), GEO_METRICS_TOKEN="m" * 32)
    with ExitStack() as stack:
        if request.param != "SQLite":
            os.environ["DATABASE_URL"] = stack.enter_context(services.postgresql()).url()
            os.environ["CELERY_BROKER_URL"] = stack.enter_context(services.redis())
        yield


def has(api, path, status):
    return services.wait_until(lambda: (found := api.get(path).json())["status"] == status and found, 240)


def fields(value, path=""):
    """Every path of keys in a JSON value."""
    if isinstance(value, dict):
        return {each for key in value for each in (f"{path}.{key}", *fields(value[key], f"{path}.{key}"))}
    return {each for item in value for each in fields(item, path)} if isinstance(value, list) else set()


def names_shown(api, paths):
    metrics = api.get(api.base_url.join("/metrics"), headers={"Authorization": f"Bearer {'m' * 32}"})
    shown = {each for path in paths for each in fields(api.get(path).json(), path)}
    return shown | set(re.findall(r"# TYPE (\S+)", metrics.text))


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """The source of 0.1.0, with those of its libraries that this release has dropped."""
    folder = tmp_path_factory.mktemp("first-release")
    subprocess.run(f"git archive {COMMIT} | tar -x -C '{folder}'", shell=True, check=True, cwd=PROJECT)
    kept = {line.partition("==")[0] for line in (PROJECT / "requirements-test.txt").read_text().splitlines()}
    needed = (folder / "requirements.txt").read_text().splitlines()
    dropped = [line for line in needed if line.partition("==")[0] not in kept]
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", folder]
    subprocess.run([*pip, *dropped], check=True)
    return folder


def test_work_that_was_cut_off_is_finished(source, storage, simulator, tmp_path):
    old, new = Release(source, tmp_path), Release(PROJECT, tmp_path)
    set_up(simulator, "openai", "anthropic")
    simulator.author = author = StallingAuthor()
    (tmp_path / "support.md").write_text("# Support\n\nWe answer every refund request within two days.")
    old("ingest", "support.md", "--collection", "handbook", "--embedder", "text-embedding-3-small")
    key = old("key", "create", "--tenant", "default").strip()
    order = {"collections": ["handbook"], "approve": True}

    with old.until_killed("serve", key) as api:
        run = f"runs/{api.post('runs', json={'plan': PLAN, **order}).json()['id']}"
        question = {"column": "comentário", "labels": ",".join(sheets.LABELS)}
        upload = api.post("tables", data=question, files={"file": ("comments.csv", sheets.as_csv(ROWS))})
        table = f"tables/{upload.json()['id']}"
        api.post(f"{table}/approve", json={})
        services.wait_until(
            lambda: all(author.stalled.values()) and api.get(table).json()["rows"]["done"], 120
        )
        first = api.get(run).json()["tasks"][0]
        assert first["status"] == "done"
        paths = (run, table, "runs", "documents", "collections", "spend", "spend/entries", "catalog")
        names = names_shown(api, paths)
    with old.until_killed("web", key) as api:  # With no worker, these stay in the queue.
        queued = f"runs/{api.post('runs', json={'request': PLAN['request'], **order}).json()['id']}"
        upload = api.post(
            "documents", data={"collection": "handbook"}, files={"file": ("bikes.md", b"Bicycles go below.")}
        )
    old("backup", "backup.sqlite3")
    columns = old("ledger", "export").splitlines()[0].split(",")
    author.go.set()

    def is_finished_by(api):
        assert has(api, run, "done")["tasks"][0]["output"] == first["output"]
        has(api, queued, "done")
        has(api, table, "done")
        assert sheets.from_csv(api.get(f"{table}/download").content, "utf-8-sig") == sheets.labelled(ROWS)
        has(api, f"documents/{upload.json()['id']}", "ready")
        hits = api.post("search", json={"query": "refund request", "collection": "handbook"}).json()
        assert hits[0]["source"] == "support.md"
        assert names - names_shown(api, paths) == set()
        services.wait_until(lambda: any(each["basis"] == "unconfirmed" for each in entries(api)), 120)

    def entries(api):
        return api.get("spend/entries", params={"limit": 200}).json()["items"]

    with new.until_killed("serve", key) as api:
        is_finished_by(api)
        confirmed = sum(
            Decimal(each["amount_usd"]) for each in entries(api) if each["basis"] != "unconfirmed"
        )
    answered = [call for call in simulator.calls if not author.has_stalled(call)]
    assert confirmed == sum(call.billed for call in answered)
    for words in ('{"row": 1,', "Do first\n</task>", "Do second\n</task>"):
        assert sum(words in call.prompt.text for call in answered) == 1, words
    new("ledger", "check")
    assert new("ledger", "export").splitlines()[0].split(",")[: len(columns)] == columns
    assert "newer release" in old("runs", "list", status=1)

    os.environ["GEO_HOME"] = str(tmp_path / "restored")
    for name in ("DATABASE_URL", "CELERY_BROKER_URL"):
        os.environ.pop(name, None)
    new("restore", "backup.sqlite3")
    with new.until_killed("serve", key) as api:
        is_finished_by(api)
    new("ledger", "check")
