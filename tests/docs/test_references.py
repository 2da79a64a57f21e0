"""What the manual names exists, and what users can type or call is in the manual."""

import pkgutil
import re
from pathlib import PurePath

import pytest

from catalog import accounts
from catalog.wire.clouds import CLOUDS
from geo_site.api import api
from tests.docs import manual
from tests.support.commands import PROJECT

PACKAGES = ("catalog", "finops", "retrieval", "routing", "geo_site")
VARIABLE = r"(?:GEO|OTEL|LOCAL)_[A-Z_]+|[A-Z_]+_(?:URL|API_KEY)"
# The server sets these for its own processes.
INTERNAL_VARIABLES = {"GEO_IS_DEMO"}
# These only look like settings: a request's header, and a variable in the lines shown for a client's shell.
NOT_SETTINGS = {"HTTP_X_API_KEY", "GATEWAY_URL"}

each_page = pytest.mark.parametrize("page", manual.PAGES)


def mentions(page):
    """The words of each `geo` command, in the prose or in a block."""
    texts = [*manual.spans(page), *manual.shell_lines(page)]
    found = (re.match(r"(?:.*=\$\(|\./)?(geo(?: [^#)]*)?)(?:$|[#)])", text) for text in texts)
    return [match[1].split() for match in found if match and not match[0].startswith("./geo test")]


def options_of(command):
    return {"--help", *(name for each in command.params for name in (*each.opts, *each.secondary_opts))}


def linked_files(page):
    for link in manual.links(page):
        if "://" not in link:
            path, _, anchor = link.partition("#")
            yield (PROJECT / page).parent.joinpath(path or PurePath(page).name).resolve(), anchor


def variables_in_the_code():
    sources = [path for package in PACKAGES for path in (PROJECT / package).rglob("*.py")]
    code = "".join(
        path.read_text() for path in sources if not {"bench", "demo"} & {*path.relative_to(PROJECT).parts}
    )
    derived = (
        name for each in (*accounts.DEFAULT_BASE_URLS, *CLOUDS, "local") for name in accounts.variables(each)
    )
    return {*re.findall(rf'"({VARIABLE})"', code), *derived}


@each_page
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in linked_files(page):
        assert path.exists(), path
        assert not anchor or anchor in manual.anchors(str(path.relative_to(PROJECT))), f"{path}#{anchor}"


def test_the_index_lists_every_page():
    listed = {path for path, _ in linked_files("docs/README.md")}
    unlisted = [page for page in manual.PAGES if page.startswith("docs") and PROJECT / page not in listed]
    assert unlisted == ["docs/README.md"]


@each_page
def test_source_paths_and_dotted_names_exist(page):
    for span in manual.spans(page):
        if re.fullmatch(rf"(?:{'|'.join(PACKAGES)}|tests|deploy|docs|\.ci)/\S*", span):
            assert (PROJECT / span).exists(), span
        elif re.fullmatch(rf"(?:{'|'.join(PACKAGES)})(?:\.\w+)+", span):
            pkgutil.resolve_name(span)


@each_page
def test_commands_and_options_in_the_prose_exist(page):
    for words in mentions(page):
        name, rest = manual.command_in(words)
        command = manual.commands()[name]
        assert not (hasattr(command, "commands") and rest and rest[0][0].islower()), words
        assert set(re.findall(r"--[\w-]+", " ".join(rest))) <= options_of(command), words
    every_option = {option for command in manual.commands().values() for option in options_of(command)}
    alone = {span.split()[0] for span in manual.spans(page) if span.startswith("--")}
    # The FOCUS validator's, and one that the changelog says is gone.
    assert alone - every_option <= {"--validate-version", "--no-keep-missing"}


def test_every_command_is_documented():
    named = {manual.command_in(words)[0] for page in manual.PAGES for words in mentions(page)}
    leaves = {
        name for name, each in manual.commands().items() if not (hasattr(each, "commands") or each.hidden)
    }
    assert leaves - named == set()


def test_the_manual_and_the_code_have_the_same_variables():
    text = "".join((PROJECT / page).read_text() for page in manual.PAGES)
    documented, read = set(re.findall(rf"\b(?:{VARIABLE})\b", text)), variables_in_the_code()
    documented, read = documented - NOT_SETTINGS, read - NOT_SETTINGS
    # OpenTelemetry's own are documented as `OTEL_*`, and DeepSeek is the example of an added provider.
    assert {name for name in read - documented if not name.startswith("OTEL_")} == INTERNAL_VARIABLES
    assert documented - read == set(accounts.variables("deepseek"))


def test_the_manual_and_the_api_have_the_same_calls():
    served = {
        f"{method.upper()} {re.sub(r'{.*?}', 'ID', path.removeprefix('/api/v1').replace('{name}', 'NAME'))}"
        for path, methods in api.get_openapi_schema()["paths"].items()
        for method in methods
    }
    calls = (span for span in manual.spans("docs/api/http-api.md") if re.match(r"[A-Z]+ /(?!v1/)", span))
    assert set(calls) == served


def test_every_field_of_a_run_is_documented(geo, providers):
    run = geo("run", "Compare our pricing with three rivals", "--yes", "--json").json
    task = next(task for task in run["tasks"] if task["sources"])
    fields = {*run, *task, *task["attempts"][0], *task["sources"][0]}
    assert fields - set(manual.spans("docs/api/run-json.md")) == set()
