from decimal import Decimal

import pytest

from finops.models import Entry
from finops.models.keys import ApiKey
from finops.reports.selection import Selection
from geo_site.demo.providers import Answer
from routing.models import Run
from routing.models.calls import LoggedCall
from routing.models.tables import Table
from routing.savings.suggestions import suggestions_for
from tests.finops.reports.books import enter
from tests.routing.gateway.conftest import http, key  # noqa: F401
from tests.routing.gateway.test_call_log import post
from tests.routing.overnight.conftest import _no_pauses  # noqa: F401
from tests.routing.overnight.nights import entered, work_through
from tests.routing.schedules.test_schedules import change, fire, schedule  # noqa: F401
from tests.routing.tables import sheets
from tests.support.people import add_member, signed_in
from tests.support.runs import task


def test_a_schedule_is_offered_what_it_would_then_save_and_is_named_only_to_its_readers(
    schedule,  # noqa: F811
    analyst,
    providers,
):
    schedule.template.document["tasks"] = [task("a", model="sonnet-5.5")]
    schedule.template.save()
    providers.author = lambda _prompt: Answer("word " * 500)
    assert work_through(now := fire(schedule).run) == "done"

    (found,) = suggestions_for(analyst, Selection())
    assert ("Acme news" in found.title, found.for_whom) == (True, "")
    assert suggestions_for(analyst, Selection().where(tenant="other")) == []
    for reader in (add_member("fin", "finance"), add_member("op", "operator", tenants=["other"])):
        text = signed_in(reader).get("/finance/savings/").text
        assert ("could run overnight" in text, found.action_url in text, "Acme" in text) == (
            True,
            True,
            False,
        )

    change(schedule, is_overnight=True)
    assert work_through(overnight := fire(schedule).run) == "done"
    assert found.a_month == pytest.approx(30 * (entered(run=now.pk) - entered(run=overnight.pk)))
    assert suggestions_for(analyst, Selection()) == []


def test_a_key_is_offered_the_cost_of_its_repeats_though_no_text_is_kept(http, providers, analyst):  # noqa: F811
    providers.author = lambda _prompt: Answer("word " * 500)
    for words in ("zeppelin", "zeppelin", "dirigible", "zeppelin"):
        post(http, messages=[{"role": "user", "content": words}])

    (found,) = suggestions_for(analyst, Selection())
    amounts = list(Entry.objects.order_by("id").values_list("amount", flat=True))
    assert found.a_month == pytest.approx(amounts[1] + amounts[3])
    assert (found.grounds[:15], found.for_whom) == ("2 of its last 4", "an operator")
    assert "zeppelin" not in str(list(LoggedCall.objects.values()))
    ApiKey.objects.update(reuses_answers=True)
    assert suggestions_for(analyst, Selection()) == []


def test_a_large_table_that_sent_every_row_is_offered_local_labels(analyst, providers):
    providers.author = sheets.model()
    table = sheets.asked(analyst, sheets.as_csv(sheets.comments(3)))
    assert sheets.finish(analyst, table) == Run.Status.DONE
    enter(10, run=str(table.pk))
    assert suggestions_for(analyst, Selection()) == []

    Table.objects.update(row_count=20_000)
    (found,) = suggestions_for(analyst, Selection())
    assert Decimal(5) < found.a_month < Decimal(9) and "comments" not in str(found)
    Table.objects.update(agreement=0.95)
    assert suggestions_for(analyst, Selection()) == []
