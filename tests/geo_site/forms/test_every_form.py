"""Every form refuses a stale save, or asks first, or is exempt for a stated reason."""

import pytest
from bs4 import BeautifulSoup
from django.core.signals import request_finished, request_started
from django.db import connection, transaction
from django.urls import resolve

from catalog.common.locks import lock_of_steps
from finops.ledger.catching_up import catch_up
from tests.finops.admin.pages import text_of
from tests.geo_site.forms import declared, world
from tests.geo_site.forms.finding import posted_to
from tests.support.forms import confirm, form_in
from tests.support.people import add_member, signed_in


@pytest.mark.slow
def test_every_form_is_guarded(providers, subtests):
    add_member("ana", "analyst")
    member = add_member("olga", "analyst", "operator", "finance", "superuser")
    client = signed_in(member)
    rows = world.build(member, client)
    catch_up()  # Or the first page of each case would, and keep that lock.
    edits, steps = declared.stale_checked(rows), declared.confirmed(rows)
    exempt = {name for names in declared.EXEMPT.values() for name in names.split()}
    with subtests.test("Each is declared"):
        assert {*edits, *steps, *exempt} == posted_to(member)
    for cases, check in ((edits, save_in_two_tabs), (steps, post_unconfirmed)):
        for name, case in cases.items():
            with subtests.test(f"{check.__name__} {name}"), lock_of_steps():
                check(client, name, case)
                transaction.set_rollback(True)


@pytest.fixture(autouse=True)
def each_request_takes_its_own_locks():
    """The requests of a case share one transaction here, which would otherwise keep every lock."""

    def let_go(**_):
        connection.run_on_commit.clear()

    for signal in (request_started, request_finished):
        signal.connect(let_go)
    yield
    for signal in (request_started, request_finished):
        signal.disconnect(let_go)


def save_in_two_tabs(client, name, edit):
    [(field, typed)] = edit.mine.items()
    tab, before = form_in(client.get(edit.page), edit.form or field), stored()
    assert_posts_to(tab, name)
    agreed(tab.submit(edit.theirs | edit.button))
    theirs = stored()
    assert theirs != before, "The first tab saved nothing."

    refused = agreed(tab.submit(edit.mine | edit.button, follow=True))
    assert stored() == theirs, "The stale save was taken."
    assert (edit.says or next(iter(edit.theirs.values()))) in told(refused)
    again = form_in(refused, edit.form or field)
    assert list(filter(None, again.values[field])) == [typed]
    for untouched in edit.theirs.keys() - edit.mine.keys():
        assert again.values[untouched] == [edit.theirs[untouched]]
    agreed(again.submit(edit.button))
    assert stored() != theirs, "Saving again, knowingly, did nothing."


def post_unconfirmed(client, name, step):
    question, before = client.get(step.page), stored()
    form = form_in(question, step.form)
    assert_posts_to(form, name)
    form.values |= step.typed
    if step.token not in form.values:
        question = form.submit()
        assert stored() == before, "It was done without asking."
        form = form_in(question, step.token)
    elif step.token == "confirmed":
        form.submit(confirmed=False)
    if step.token == "confirmed":
        effects = BeautifulSoup(question.content, "html.parser").select(
            "form:has([name=confirmed]) :is(p, td)"
        )
        assert effects, "It asks without saying what will happen."
    form.submit({step.token: "0"})
    assert stored() == before, "It was done on a yes to something else."
    reply = form.submit(follow=True)
    assert stored() != before, f"Saying yes did nothing: {text_of(reply)}"


def agreed(response):
    return confirm(response, follow=True) if b'name="confirmed"' in response.content else response


def told(response):
    """The refusal's own words: the rest of the page often shows the stored value anyway."""
    page = BeautifulSoup(response.content, "html.parser")
    return " ".join(each.get_text(" ") for each in page.select(".notice.bad, .stale"))


def assert_posts_to(form, name):
    found = resolve(form.address.partition("?")[0])
    assert name == found.view_name or f"_{name.partition(':')[0]}_" in found.view_name


def stored():
    tables = [each for each in connection.introspection.django_table_names() if each != "django_session"]
    with connection.cursor() as cursor:
        return {table: cursor.execute(f'SELECT * FROM "{table}" ORDER BY 1').fetchall() for table in tables}
