"""What GEO_PUBLIC_URL=https://… turns on."""

import os
import runpy

import pytest
from django.core.management import call_command
from django.test import Client

from tests.support.commands import PROJECT
from tests.support.people import PASSWORD, add_member

PUBLIC = "https://geo.example.com"
SETTINGS = str(PROJECT / "geo_site" / "settings.py")


@pytest.fixture(autouse=True)
def _behind_tls(database, settings, monkeypatch):
    monkeypatch.chdir(database)  # Away from any .env file.
    plain = runpy.run_path(SETTINGS)
    os.environ["GEO_PUBLIC_URL"] = PUBLIC
    for name, value in runpy.run_path(SETTINGS).items():
        if name.isupper() and name != "UNFOLD" and value != plain.get(name):
            setattr(settings, name, value)


def through_proxy(scheme="https", address="203.0.113.7"):
    return Client(
        headers={"Host": "geo.example.com", "X-Forwarded-Proto": scheme, "X-Forwarded-For": address}
    )


def test_djangos_deployment_check_finds_nothing():
    call_command("check", deploy=True, fail_level="WARNING")


def test_plain_http_is_sent_on_to_tls_and_told_to_stay_there():
    assert through_proxy("http").get("/sign-in/")["Location"] == f"{PUBLIC}/sign-in/"
    assert "max-age" in through_proxy().get("/sign-in/")["Strict-Transport-Security"]


def test_sign_in_is_throttled_by_the_address_that_the_proxy_saw():
    add_member("ana", "analyst")

    def sign_in(password, address):
        typed = {"username": "ana", "password": password}
        return through_proxy(address=address).post("/sign-in/", typed).status_code

    # What stands before the last address came from the caller, and earns no further try.
    assert [sign_in("wrong", f"192.0.2.{n}, 203.0.113.7") for n in range(5)] == [200, 200, 200, 200, 429]
    assert sign_in(PASSWORD, "203.0.113.7") == 429
    assert sign_in(PASSWORD, "203.0.113.8") == 302
