"""Each page's examples, run in order on a fresh install with simulated providers."""

import io
import os
import re
import runpy
import shlex
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
import typer
from django.db import connection

from catalog import accounts
from finops.alerts import transports
from finops.ledger.days import today
from routing.models import Run
from routing.policy.clouds import providers_on_offer
from routing.policy.defaults import default_policy
from tests.docs import manual
from tests.support import receivers
from tests.support.commands import PROJECT
from tests.support.web_server import web_server

# Every other line of a shell block is run. Those that start with `geo` are still parsed.
NOT_RUN = {
    "geo serve": "runs until it is stopped",
    "geo demo": "runs until it is stopped",
    "geo web": "runs until it is stopped",
    "geo worker": "runs until it is stopped",
    "geo beat": "runs until it is stopped",
    "geo tools": "needs an MCP server, which tests/routing/tools starts",
    "geo bench": "takes minutes",
    "./geo test": "is what runs this, and belongs to the launcher",
    "pip install": "needs a package index",
    "uv pip compile": "needs a package index",
}
# Their status is 1 when they find something, such as a price that has grown old.
REPORTS = ("geo catalog audit", "geo watchdogs")
# What a page takes its reader to have done already.
BEFOREHAND = {
    "docs/operators.md": 'geo run "Write a note on our refund policy" --yes',
    "docs/finance.md": 'geo run "Write a note on our refund policy" --yes',
    "docs/documents/embedding-models.md": "geo ingest contracts --collection contracts",
}
SERVER = "http://127.0.0.1:8000"

pytestmark = pytest.mark.skipif(
    connection.vendor != "sqlite", reason="The examples read the same on either database, and once is enough."
)


def pages_with(language):
    return [page for page in manual.PAGES if language in dict(manual.blocks(page))]


def write_samples():
    Path("contracts").mkdir()
    Path("contracts/acme.md").write_text(
        "# Acme\n\nWe can end this contract this year. The notice period is 30 days.\n"
    )
    Path("comments.csv").write_text("id,comment\n1,Lovely shoes\n2,Late again in Recife\n")
    Path("cost.csv").write_text(
        f"date,model,cost\n{today().replace(year=today().year - 1, day=1)},gpt-5.5,1.25\n"
    )


class Reader:
    """Types what a page shows: `geo` in this process, with `NAME=$(…)` and `> FILE`, and curl in a shell."""

    def __init__(self, geo, server):
        self.geo, self.server = geo, server

    def follow(self, language, text):
        if language == "sh":
            for line in manual.lines_of(text):
                self.enter(line)
        elif language == "python":
            assert SERVER in text
            exec(text.replace(SERVER, self.server), {})
        elif language == "yaml":
            Path("plan.yaml").write_text(text)
        elif language == "mermaid":  # Each box starts with the path of what it stands for.
            paths = re.findall(r'\["?([^<"\]]*)', text)
            assert paths and [path for path in paths if not (PROJECT / path).exists()] == []
        else:
            assert language == "dotenv", f"Nothing checks a block marked “{language}”."

    def enter(self, line):
        if "RUN_ID" in line:
            line = line.replace("RUN_ID", str(Run.objects.latest("created_at").pk))
        if assignment := re.fullmatch(r"(?:export )?(\w+)=\$\((.*)\)", line):
            os.environ[assignment[1]] = self.output_of(assignment[2]).strip()
        else:
            self.output_of(line)

    def output_of(self, line):
        words = shlex.split(line, comments=True)
        if words[0] == "curl":
            return self.curl(line)
        if words[0] in ("geo", "./geo") and not line.startswith("./geo test"):
            return self.command(words)
        assert line.startswith(tuple(NOT_RUN)), f"Nothing runs this: {line}"
        return ""

    def command(self, words):
        if words[-2:-1] == [">"]:
            Path(words[-1]).write_text(output := self.command(words[:-2]))
            assert output.strip(), words
            return output
        name, arguments = manual.command_in(words)
        if name.startswith(tuple(NOT_RUN)):
            manual.commands()[name].make_context(name, arguments)
            return ""
        result = self.geo(*words[1:])
        has_findings = name in REPORTS and result.status == 1 and result.out
        assert result.status == 0 or has_findings, f"{shlex.join(words)}\n{result.out}\n{result.err}"
        return result.out

    def curl(self, line):
        if not shutil.which("curl"):
            pytest.skip("This page's examples need curl.")
        assert line.startswith(f"curl {SERVER}/"), line
        line = line.replace(
            f"curl {SERVER}", f"curl --silent --noproxy '*' -w '%{{http_code}}' {self.server}"
        )
        output = subprocess.run(
            line, shell=True, capture_output=True, text=True, timeout=60, check=True
        ).stdout
        assert output[-3:].startswith("2"), f"{line}\n{output}"
        return output[:-3]


@pytest.fixture
def reader(geo, providers, settings, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n" * 20))
    write_samples()
    with ExitStack() as stack:
        settings.GEO_ALERT_URLS = [stack.enter_context(receivers.webhook()).url]
        yield Reader(geo, stack.enter_context(web_server()))


@pytest.mark.parametrize("page", [page for page in manual.PAGES if manual.blocks(page)])
def test_a_page_can_be_followed_from_top_to_bottom(page, reader):
    for language, text in [("sh", BEFOREHAND.get(page, "")), *manual.blocks(page)]:
        reader.follow(language, text)


@pytest.mark.parametrize(
    "line",
    [
        "geo runs show nothing",
        "geo serve --prot 80",
        "geo sevre",
        "rm notes.txt",
        f"curl {SERVER}/api/v1/runs",
    ],
)
def test_a_wrong_example_is_noticed(line, reader):
    with pytest.raises((AssertionError, typer.TyperException)):
        reader.enter(line)


@pytest.mark.parametrize("page", pages_with("dotenv"))
def test_a_pages_settings_are_accepted(page, tmp_path, monkeypatch, settings):
    """They are only read, so nothing is sent to the addresses in them."""
    monkeypatch.chdir(tmp_path)
    Path(".env").write_text("".join(text for language, text in manual.blocks(page) if language == "dotenv"))
    settings.GEO_HOME = tmp_path
    settings.GEO_ALERT_URLS = runpy.run_path(str(PROJECT / "geo_site/settings.py"))["GEO_ALERT_URLS"]
    transports.check_settings()
    accounts.check_settings(providers_on_offer(default_policy()).values())
