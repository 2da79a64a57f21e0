from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from unittest.mock import Mock

import pytest
from django.db import transaction
from django.utils import timezone

from catalog.common.outages import Outage, OutageError
from finops.models import Member, Tenant
from geo_site.tasks import forget_expired_runs
from routing.markdown import rendering, store
from routing.models import Run, Task
from routing.models.renderings import Rendering
from routing.runs.reporting.report import RunReport
from tests.support.people import signed_in
from tests.support.runs import finished, task

LONG = "|Rival|Price|\n|-|-|\n" + "|Acme [1]|https://acme.example/prices|\n" * 30


@pytest.fixture
def renderings(monkeypatch):
    """The long texts that were rendered."""
    texts, render = [], rendering.render

    def counted(text):
        texts.extend([text] * (len(text) >= store.FEWEST_CHARACTERS))
        return render(text)

    monkeypatch.setattr(rendering, "render", counted)
    return texts


@pytest.fixture
def view(providers, analyst, renderings, monkeypatch):
    monkeypatch.setattr(store, "WAIT_SECONDS", 20)
    finished(analyst, task("a", "writing", words=100))
    Task.objects.update(output=LONG)
    browser, address = (
        signed_in(Member.objects.get(username=analyst.name)),
        Run.objects.get().get_absolute_url(),
    )
    return lambda language="en": browser.get(address, headers={"Accept-Language": language}).text


def test_a_long_answer_is_rendered_once_for_every_reader_language_and_set_of_sources(view, renderings):
    assert view().count(">unverified<") == 30
    assert ">unverified<" not in (portuguese := view("pt-br")) and portuguese.count('"unverified"') == 30
    assert RunReport(Run.objects.get()).as_json()["tasks"][0]["unverified_urls"]

    Run.objects.update(sources=[{"url": "https://acme.example/prices", "title": "Acme"}])
    Task.objects.update(source_numbers=[1])
    assert (page := view()).count('class="citation"') == 30 and '"unverified"' not in page
    assert renderings == [LONG]


def test_another_text_or_renderer_renders_anew(view, renderings, monkeypatch):
    view()
    Task.objects.update(output=LONG + "\nA late addition.")
    assert "A late addition." in view()
    monkeypatch.setattr(store, "_renderer", lambda: b"a later release")
    view()
    assert len(renderings) == 3


def test_text_that_is_still_being_written_is_not_kept(view):
    Task.objects.update(status=Task.Status.RUNNING)
    Run.objects.update(status=Run.Status.RUNNING)
    assert "acme.example" in view() and not Rendering.objects.exists()


def test_it_goes_with_its_text_its_run_or_its_age(view):
    def is_kept_after(rows, **change):
        Task.objects.update(output=LONG)
        view()
        assert Rendering.objects.exists()
        rows.update(**change)
        forget_expired_runs()
        return Rendering.objects.exists()

    long_ago = timezone.now() - timedelta(days=31)
    assert is_kept_after(Tenant.objects, retention_days=7)
    assert not is_kept_after(Task.objects, output="")
    assert not is_kept_after(Rendering.objects, made_at=long_ago)
    assert not is_kept_after(Run.objects, finished_at=long_ago)


def test_a_page_is_whole_though_nothing_can_be_written(view, monkeypatch):
    monkeypatch.setattr(Rendering.objects, "bulk_create", Mock(side_effect=OutageError(Outage.FULL)))
    assert view().count(">unverified<") == 30
    assert not Rendering.objects.exists()


def test_a_page_does_not_wait_for_a_writer(view, monkeypatch):
    monkeypatch.setattr(store, "WAIT_SECONDS", 0.01)
    with ThreadPoolExecutor() as reader, transaction.atomic():
        Task.objects.select_for_update().get()
        for _ in range(2):
            assert reader.submit(view).result(20).count(">unverified<") == 30
        (writer,) = store._overdue
    writer.join()
    assert Rendering.objects.exists()
