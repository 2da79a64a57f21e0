import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from babel.messages.mofile import read_mo
from babel.messages.pofile import read_po

from finops.models import Member
from routing.models import Run
from tests.routing.views.reading import read
from tests.support.people import signed_in
from tests.support.runs import finished, task

PROJECT = Path(__file__).parents[3]
CATALOGUE = Path("locale/pt_BR/LC_MESSAGES/django.po")
SOURCES = ("catalog", "finops", "retrieval", "routing", "geo_site", "templates")
# %(name)s, %s and %%; {name}; tags; `commands`; and ENVIRONMENT_VARIABLES.
KEPT_AS_IT_IS = re.compile(r"%(?:\(\w+\))?[sd%]|\{\w+\}|</?\w+>|`[^`]+`|\b[A-Z]+(?:_[A-Z]+)+\b")


def forms(text):
    return [text] if isinstance(text, str) else list(text)


def entries(path):
    with path.open("rb") as file:
        catalogue = read_mo(file) if path.suffix == ".mo" else read_po(file)
    return [entry for entry in catalogue if entry.id]


def key(entry):
    context = entry.context.decode() if isinstance(entry.context, bytes) else entry.context
    return (context or "", *forms(entry.id))


def kept(text):
    return [sorted(KEPT_AS_IT_IS.findall(form)) for form in forms(text)]


@pytest.fixture(scope="module")
def portuguese():
    return entries(PROJECT / "geo_site" / CATALOGUE)


def test_every_entry_is_translated_and_none_is_fuzzy(portuguese):
    assert portuguese
    assert [entry.id for entry in portuguese if entry.fuzzy or not all(forms(entry.string))] == []


def test_translations_keep_placeholders_markup_and_commands(portuguese):
    assert [entry.id for entry in portuguese if kept(entry.string) != kept(entry.id)] == []


def test_the_compiled_catalogue_equals_its_source(portuguese):
    compiled = entries(PROJECT / "geo_site" / CATALOGUE.with_suffix(".mo"))
    assert {key(entry): forms(entry.string) for entry in compiled} == {
        key(entry): forms(entry.string) for entry in portuguese
    }, "django.mo is stale: compile it as docs/development/translating.md says."


def test_a_member_reads_a_run_in_portuguese(providers, analyst):
    finished(analyst, task("a"))
    Member.objects.update(language="pt-br")
    text = read(signed_in(Member.objects.get(username=analyst.name)), Run.objects.get()).text
    assert "é um dos modelos habituais" in text and "usual models" not in text
    assert re.search(r"Custo real US\$ 0,\d+", text) and "US$ 0." not in text


@pytest.mark.service
def test_no_string_in_the_code_is_missing_from_the_catalogue(portuguese, tmp_path, monkeypatch):
    for folder in SOURCES:
        shutil.copytree(
            PROJECT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__", "locale")
        )
    (tmp_path / "locale").mkdir()
    monkeypatch.delenv("DJANGO_SETTINGS_MODULE", raising=False)
    command = [sys.executable, "-m", "django", "makemessages", "--locale", "pt_BR"]
    subprocess.run(command, cwd=tmp_path, check=True, timeout=300)
    found = {key(entry) for entry in entries(tmp_path / CATALOGUE)}
    assert ("", "Approve and run") in found and ("", "its breaker is open") in found
    missing = sorted(found - {key(entry) for entry in portuguese})
    listed = "\n".join(" | ".join(filter(None, each)) for each in missing)
    assert not missing, f"Translate these, as docs/development/translating.md says:\n{listed}"
