import re

import pytest
from django.contrib.staticfiles import finders
from django.db import OperationalError, connection
from django.test import Client
from django.utils import translation
from django.utils.html import escape

from geo_site.demo.providers.samples import SAMPLE_REQUESTS
from geo_site.pages.navigation import menu_for
from tests.support.people import add_member, signed_in

pytestmark = pytest.mark.usefixtures("database")


def broken_database(*_):
    raise OperationalError("the disk is gone")


@pytest.mark.parametrize(
    ("role", "place", "groups"),
    [
        ("analyst", "New request", "Work"),
        ("operator", "Overview", "Work, Operations, Finance, Routing, Catalog, Tools, Access"),
        ("finance", "Dashboard", "Finance, Catalog, Access"),
    ],
)
def test_each_role_starts_at_its_place_and_has_the_same_menu_on_each_of_its_pages(
    providers, role, place, groups
):
    client = signed_in(add_member("someone", role))
    menu = menu_for(client.get("/", follow=True).wsgi_request)
    assert (menu.current.title, ", ".join(map(str, menu.groups))) == (place, groups)
    links = [link for group in menu.groups.values() for link in group]
    assert ("Schedules" in [link.title for link in links]) == (role == "analyst")
    for link in links:
        page = client.get(link.url, follow=True)
        [navigation] = re.findall(r'<nav id="navigation".*?</nav>', page.text, re.DOTALL)
        assert page.status_code == 200
        assert re.findall('href="(.*?)"', navigation) == [each.url for each in links]
        assert re.findall('aria-current="page">(.*?)<', navigation) == [link.title]


@pytest.mark.parametrize(("roles", "lack"), [([], "no role"), (["analyst"], "no tenant")])
def test_a_person_with_no_place_is_told_whom_to_ask(roles, lack):
    add_member("olga", "operator")
    page = signed_in(add_member("new", *roles, tenants=[])).get("/").text
    assert lack in page and "Ask an operator: olga." in page


def test_a_language_follows_its_member_to_another_browser():
    ana = add_member("ana", "analyst")
    with translation.override("en"):
        assert signed_in(ana).post("/language/", {"language": "pt-br", "next": "/runs/"}).url == "/runs/"
        signed_in(ana).post("/language/", {"language": "klingon"})
        response = signed_in(ana).get("/password/")
    assert response["Content-Language"] == "pt-br"
    assert '<html lang="pt-br">' in response.text and "Nova senha" in response.text


def test_pages_are_private_and_run_only_their_own_files():
    client = signed_in(add_member("ana", "analyst", "operator"))
    page, admin = client.get("/runs/"), client.get("/admin/")
    for response in (page, admin):
        assert {"private", "no-store"} <= set(response["Cache-Control"].split(", "))
        assert response["Content-Security-Policy"].startswith("default-src 'self';")
    assert "unsafe" not in page["Content-Security-Policy"]
    files = re.findall(r'(?:src|href)="/static/([^"]+)"', page.text)
    assert files and all(map(finders.find, files))


def test_an_unknown_host_is_told_of_the_setting(client):
    response = client.get("/", headers={"Host": "geo.example"})
    assert response.status_code == 400 and "GEO_PUBLIC_URL" in response.text


def test_a_body_past_the_limit_is_told_the_limit():
    response = signed_in(add_member("ana", "analyst")).post("/runs/new/", {"request": "x" * (11 << 20)})
    assert response.status_code == 400 and "10 MB" in response.text


@pytest.mark.parametrize(
    ("headers", "cause"), [({}, "has expired"), ({"Origin": "https://geo.example"}, "GEO_PUBLIC_URL")]
)
def test_a_refused_form_names_its_cause(headers, cause):
    response = Client(enforce_csrf_checks=True).post("/sign-in/", headers=headers)
    assert response.status_code == 403 and cause in response.text


def test_the_page_for_a_fault_needs_no_database_and_hides_the_details():
    client = signed_in(add_member("ana", "analyst"))
    client.raise_request_exception = False
    with connection.execute_wrapper(broken_database):
        response = client.get("/runs/")
    assert response.status_code == 500
    assert "A fault of ours" in response.text and "disk" not in response.text


@pytest.mark.parametrize("is_demo", [True, False])
def test_only_the_demo_is_labelled_as_simulated_and_offers_samples(providers, client, settings, is_demo):
    settings.GEO_IS_DEMO = is_demo
    ana = signed_in(add_member("ana", "analyst", "operator"))
    pages = [client.get("/sign-in/"), *map(ana.get, ["/runs/", "/nowhere/", "/admin/", "/runs/new/"])]
    assert {"<strong>Simulated</strong>" in page.text for page in pages} == {is_demo}
    assert {escape(sample.request) in pages[-1].text for sample in SAMPLE_REQUESTS} == {is_demo}
