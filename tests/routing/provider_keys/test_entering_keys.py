import io
import logging
import os
import shutil

import pytest
from django.test import Client
from django.urls import reverse
from typer.testing import CliRunner

from catalog import stored_keys
from catalog.common import encryption
from catalog.common.errors import BadInput, Problem
from catalog.models import ProviderKey
from finops.models import Entry, Tenant
from geo_site.demo.providers import Fault
from geo_site.server.logs import JsonFormatter
from routing.cli.providers import provider
from tests.finops.admin.pages import text_of
from tests.support.calls import metered_call, order
from tests.support.commands import spawn
from tests.support.forms import confirm, form_in
from tests.support.people import add_member, signed_in
from tests.support.runs import finished, task

MARK = "Zq7MarkedKeyXv93Lm2Rt8"


@pytest.fixture
def olga(database):
    return signed_in(add_member("olga", "analyst", "operator", "finance"))


@pytest.fixture
def piping(geo, monkeypatch):
    def run(typed, *arguments):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(typed.encode())))
        return geo("provider", "key", *arguments)

    return run


def new_key_form(client, simulator):
    form = form_in(client.get(reverse("new-provider-key")), "test")
    form.values |= {"provider": "openai", "base_url": simulator.base_url("openai")}
    return form


def as_a_new_process():
    encryption._seen.clear()


def test_a_first_start_leads_to_a_key_and_on_to_a_request(olga, simulator):
    assert olga.get("/").url == reverse("new-provider-key")
    rejected = new_key_form(olga, simulator).submit(secret="sk-wrong-0123456789", follow=True)
    assert "The test of openai (key-1) failed: HTTP 401" in text_of(rejected)
    assert text_of(rejected).count("HTTP 401") == 1
    mended = form_in(rejected, "test").submit(secret=f" {simulator.keys['openai']} ", follow=True)
    assert "The key openai (key-1) works." in text_of(mended)
    assert (mended.wsgi_request.path, Entry.objects.get().purpose) == (reverse("new-run"), "probe")


def test_the_test_of_a_key_tries_that_key_alone(olga, store, simulator):
    dead, _good = store("sk-dead-0123456789", tenant="default"), store(tenant="default")
    page = olga.post(reverse("test-provider-key", args=[dead.pk]), follow=True)
    assert ("failed: HTTP 401" in text_of(page), len(simulator.calls)) == (True, 1)


def test_changing_the_address_asks_and_then_clears_the_key(olga, store):
    page = reverse("provider-key", args=[store().pk])
    form_in(olga.get(page), "label").submit(label="Main")
    question = form_in(olga.get(page), "label").submit(base_url="http://127.0.0.1:1/v1")
    assert ProviderKey.objects.get().secret
    assert "must be entered again" in text_of(confirm(question, follow=True))
    assert ProviderKey.objects.values_list("label", "secret").get() == ("Main", None)


def test_the_command_binds_a_key_to_the_address_of_the_moment(piping, geo, simulator):
    Tenant.objects.create(name="acme")
    os.environ["OPENAI_BASE_URL"] = simulator.base_url("openai")
    for options in ([], [], ["--tenant", "acme"]):
        assert piping(f"\ufeff{simulator.keys['openai']}\r\n", "openai", *options).status == 0
    del os.environ["OPENAI_BASE_URL"]
    assert [str(each) for each in ProviderKey.objects.all()] == ["openai (acme-1)", "openai (key-1)"]
    assert "works (key acme-1)" in geo("doctor", "--live").out
    assert geo("provider", "remove", "openai", "key-1").status == 0
    assert "key-1" not in geo("provider", "list").out


def test_bad_input_is_refused_without_quoting_the_key(database):
    cases = [
        ("", ["openai"], "Enter the key"),
        (f"{MARK}\n{MARK}", ["openai"], "not one key"),
        (MARK * 999, ["openai"], "limit for a key"),
        (MARK, [MARK], "no provider of that name"),
        ("", ["openai", MARK], "standard input"),
        (MARK, ["openai", "--tenant", "nobody"], "nobody"),
        (MARK, ["openai", "--tenant", ""], "tenant"),
        (MARK, ["openai", "--label", MARK], "must not hold the key"),
        (MARK, ["openai", "--address", f"https://me:{MARK}@example.com"], "no password"),
        (MARK, ["local"], "no usual address"),
    ]
    for typed, arguments, cause in cases:
        refusal = CliRunner().invoke(provider, ["key", *arguments], typed).exception
        assert (type(refusal), cause in str(refusal), MARK in str(refusal)) == (BadInput, True, False), cause
    assert not ProviderKey.objects.exists()


def test_the_demo_neither_stores_nor_uses_a_key(store, settings):
    store()
    settings.GEO_IS_DEMO = True
    assert metered_call(order("gpt-5.5")).obstacle == "not_configured"
    with pytest.raises(Problem, match="The demo stores no key"):
        store("sk-real-0123456789")


def test_rotation_leaves_nothing_under_the_old_key(store, geo, database, simulator):
    store()
    assert geo("secrets", "rotate").status == 0
    new, old = (database / "encryption_key").read_text().split()
    for kept, expected in ((new, simulator.keys["openai"]), (old, None)):
        (database / "encryption_key").write_text(kept)
        as_a_new_process()
        assert stored_keys.text_of(ProviderKey.objects.get()) == expected


def test_a_key_whose_encryption_key_is_gone_is_asked_for_again(store, piping, geo, olga, database, simulator):
    stored = store(label="Main", requests_per_minute=7)
    shutil.move(database / "encryption_key", database / "elsewhere")
    as_a_new_process()
    assert "must be entered again" in text_of(olga.get("/", follow=True))
    assert "cannot be decrypted (provider keys: 1)" in geo("doctor").out
    assert (geo("secrets", "rotate").status, ProviderKey.objects.get().secret) == (1, stored.secret)
    piping(simulator.keys["openai"], "openai", "--address", stored.base_url)
    assert ProviderKey.objects.values_list("pk", "label", "requests_per_minute").get() == (
        stored.pk,
        "Main",
        7,
    )
    assert metered_call(order("gpt-5.5")).result.stop == "end"


@pytest.mark.slow
@pytest.mark.long
def test_a_backup_restored_without_its_encryption_key_loses_only_the_keys(store, geo, database, tmp_path):
    store(label="Main")
    metered_call(order("gpt-5.5"))
    geo("backup", tmp_path / "backup")
    ledger = geo("ledger", "export").out.splitlines()
    os.environ.update(GEO_HOME=str(tmp_path / "elsewhere"), DATABASE_URL="")
    assert "cannot be decrypted (provider keys: 1)" in spawn(tmp_path, "restore", "backup").out
    assert spawn(tmp_path, "ledger", "export").out.splitlines() == ledger
    shutil.copy(database / "encryption_key", tmp_path / "elsewhere")
    assert "in use" in spawn(tmp_path, "provider", "list").out


def test_a_marked_key_is_nowhere_in_the_clear(olga, simulator, analyst, geo, database, tmp_path, caplog):
    caplog.set_level(logging.INFO, "geo.calls")  # Its lines hold the attributes of each span.
    simulator.keys["openai"] = secret = f"sk-{MARK}"
    form = new_key_form(olga, simulator)
    shown = [form.submit(secret=secret, base_url="nowhere"), form.submit(secret=secret, follow=True)]
    assert finished(analyst, task("a"))["status"] == "done"
    simulator.fail("openai", Fault.BAD_KEY, None)
    failed = finished(analyst, task("a"))
    assert MARK in simulator.calls[-1].rejection

    form.client = expired = Client()
    form.submit(secret=secret)
    names = ("provider-keys", "health", "alerts", "admin:index", "admin:catalog_provider_changelist")
    pages = [*map(reverse, names), reverse("provider-key", args=[ProviderKey.objects.get().pk])]
    shown += [olga.get(page) for page in (*pages, reverse("run", args=[failed["id"]]))]
    assert {each.status_code for each in shown} == {200}
    commands = ["doctor", "provider list", "policy export", "ledger export", f"backup {tmp_path}/backup"]
    results = [geo(*each.split()) for each in commands]
    assert {each.status for each in results} == {0}
    logging.getLogger("geo").error("A fault", exc_info=ValueError(secret))

    texts = [each.content.decode() for each in shown] + [each.out + each.err for each in results]
    texts += [str(failed), str(dict(expired.session)), *map(JsonFormatter().format, caplog.records)]
    files = {path.name: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    assert [text for text in texts if MARK[:8] in text or MARK[-8:] in text] == []
    assert [name for name, content in files.items() if MARK.encode() in content] == []
    assert [name for name, content in files.items() if files["encryption_key"].strip() in content] == [
        "encryption_key"
    ]
