from datetime import timedelta
from decimal import Decimal

import pytest
import time_machine
from django.utils import timezone

from finops.metering import cancelling
from finops.models import Entry, Tenant
from geo_site.bench.services import wait_until
from geo_site.demo.providers import Answer, Fault
from routing.learning.bakeoff import proposals, work
from routing.models import Restriction, Run, Task
from routing.models.bakeoffs import Bakeoff, Trial
from routing.models.scores import Score
from routing.policy.versions import current_policy, current_version
from tests.support.calls import in_the_background, ledger_total
from tests.support.people import add_member, signed_in
from tests.support.runs import change_policy, finished, planned, task
from tests.support.scoring import judged_by_author

MODELS = ("--models", "sonnet-5.5,gpt-6.1-sol")


@pytest.fixture
def past(analyst, providers):
    providers.author = judged_by_author({"claude": 0.4, "": 0.9})
    finished(analyst, task("a"), task("b", "analysis", "a"), request="The Zanzibar plan")
    return providers


def test_it_replays_the_same_prompts_and_scores_them(past, geo):
    asked, before = [call.prompt for call in past.calls], past.bill()
    result = geo("bakeoff", "analysis", *MODELS, "--budget", "1", "--json").json
    assert result["winner"] == "gpt-6.1-sol"
    assert [(each["score"], each["scores"]) for each in result["models"]] == [(0.9, 2), (0.4, 2)]
    replayed = [call.prompt for call in past.calls[2:] if not call.prompt.schema]
    assert {(p.instructions, p.text) for p in replayed} == {(p.instructions, p.text) for p in asked}
    assert Decimal(result["cost_usd"]) == past.bill() - before
    assert (
        Entry.objects.filter(purpose="bakeoff").count()
        == Score.objects.filter(from_bakeoff=True).count()
        == 4
    )


def test_the_budget_binds_the_judge_too(past, geo):
    before = past.bill()
    past.author = judged_by_author({"": 0.9}, tokens=3000)
    result = geo("bakeoff", "analysis", *MODELS, "--budget", "0.08")
    assert 0 < past.bill() - before <= Decimal("0.08")
    assert "has no score on" in result.out
    assert Bakeoff.objects.get().finished_at


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (["poetry", *MODELS], 2, "no task type"),
        (["analysis", "--models", "gpt-9"], 2, "no model “gpt-9”"),
        (["analysis", *MODELS, "--samples", "0"], 2, "from 1 to 100"),
        (["code", *MODELS], 1, "no finished code task"),
    ],
)
def test_bad_input_costs_nothing(past, geo, arguments, status, said):
    result = geo("bakeoff", *arguments, "--budget", "1")
    assert (result.status, len(past.calls)) == (status, 2)
    assert said in result.err


def test_what_may_not_be_replayed_is_not(past, geo):
    def refusal(*models):
        return geo("bakeoff", "analysis", *(models or MODELS), "--budget", "1").err

    Tenant.objects.update(barred_vendors=["openai"])
    assert "gpt-6.1-sol cannot take part" in refusal()
    Run.objects.update(may_search_web=False)
    assert "perplexity-low cannot take part" in refusal("--models", "perplexity-low")
    Task.objects.update(kind="table")
    assert "no finished" in refusal()
    Task.objects.update(kind="plan")
    Restriction.objects.create(run=Run.objects.get(), group_id=7)
    assert "no finished" in refusal()
    assert len(past.calls) == 2


def test_a_dead_workers_bakeoff_is_finished_without_paying_twice(past):
    bakeoff = proposals.start(proposals.propose("default", "analysis", ["grok-4.7"], 5), Decimal(1), "o")
    first, second = bakeoff.trials.all()
    Trial.objects.filter(pk=first.pk).update(stage="asking")
    Trial.objects.filter(pk=second.pk).update(stage="answered", answer="Written by grok.")
    Bakeoff.objects.update(lease_until=timezone.now() + work.BakeoffLease.length)
    work.work_on_abandoned()
    assert len(past.calls) == 2
    with time_machine.travel(timezone.now() + timedelta(minutes=1)):
        work.work_on_abandoned()
        work.work(bakeoff)
    assert (len(past.calls), ledger_total(purpose="bakeoff")) == (3, 0)
    assert [(trial.score, trial.why) for trial in bakeoff.trials.all()] == [
        (None, {"code": "interrupted"}),
        (0.9, None),
    ]


def test_the_page_prices_first_and_shows_answers_only_to_readers(past, analyst):
    own, other = signed_in(add_member("o", "operator")), signed_in(add_member("p", "operator", tenants=()))
    asked = {"task_type": "analysis", "tenant": "default", "samples": 5, "budget": "1"}
    asked["models"] = ["sonnet-5.5", "grok-4.7"]
    assert "will cost about" in own.get("/quality/bakeoffs/", asked).text
    assert not Bakeoff.objects.exists()
    url = own.post("/quality/bakeoffs/", asked).url
    assert "under way" in own.get(url).text
    past.fail("xai", Fault.REFUSED)
    work.work_on_abandoned()
    assert "Written by grok" in own.get(url).text
    figures = other.get(url).text
    assert "grok-4.7 wins" in figures
    assert "No score on 1: refused" in figures
    assert "Written by" not in figures
    assert "Do a" not in figures
    assert signed_in(add_member("f", "finance")).get(url).status_code == 403


def test_adoption_activates_a_candidate_and_obeys_the_contracts(analyst, providers, geo):
    client = signed_in(add_member("o", "operator"))
    candidate = current_policy().model_by_alias["sonnet-5.6"]
    assert candidate.status == "candidate"
    finished(analyst, task("a", "writing"))
    geo("bakeoff", "writing", "--models", f"haiku-5.5,{candidate.alias}", "--budget", "2")
    url, chain = Bakeoff.objects.get().get_absolute_url(), current_policy().type_by_name["writing"].chain

    assert "The policy was not changed" in client.post(url, {"adopt": "haiku-5.5"}, follow=True).text
    assert "that this bake-off scored" in client.post(url, {"adopt": "grok-4.7"}, follow=True).text
    assert current_policy().type_by_name["writing"].chain == chain
    client.post(url, {"adopt": candidate.alias})
    assert current_policy().type_by_name["writing"].chain[0] == candidate.alias
    assert current_policy().model_by_alias[candidate.alias].status == "active"


def bake(geo, task_type, models, *options):
    return geo("bakeoff", task_type, "--models", models, "--budget", "9", *options, "--json").json


def adopt(model):
    client = signed_in(add_member("o", "operator"))
    return client.post(Bakeoff.objects.get().get_absolute_url(), {"adopt": model}, follow=True).text


@pytest.mark.parametrize(
    ("task_type", "winner", "loser"),
    [
        ("analysis", "opus-5.5", "sonnet-5.5"),
        ("analysis", "haiku-5.5", "sonnet-5.5"),
        ("architecture", "opus-5.5", "fable-5.1"),
    ],
)
def test_no_ladder_or_gate_puts_the_loser_in_the_adopted_models_place(
    analyst, providers, geo, task_type, winner, loser
):
    finished(analyst, task("a", task_type))
    bake(geo, task_type, f"{winner},{loser}")
    adopt(winner)
    for level in ("low", "medium", "high"):
        assert planned(analyst, task("b", task_type, complexity=level)).tasks.get().choice.model == winner


def test_adoption_leaves_the_ladder_alone_where_no_loser_gains(past, analyst, geo):
    bake(geo, "analysis", "gpt-5.5,grok-4.7")
    adopt("gpt-5.5")
    plan = planned(analyst, task("a"), task("b", complexity="high"))
    assert [each.choice.model for each in plan.tasks.all()] == ["gpt-5.5", "gpt-6.1-sol"]


def test_a_model_that_its_gate_keeps_from_the_tasks_is_not_adopted(past, geo):
    bake(geo, "analysis", "fable-5.1,sonnet-5.5")
    assert "frontier gate is closed" in adopt("fable-5.1")
    assert current_version()[0] == 1


@pytest.mark.parametrize(("fault", "score"), [(Fault.REFUSED, 0.9 / 7), (Fault.UNKNOWN_MODEL, 0.9)])
def test_a_model_that_answered_one_task_of_seven_cannot_win(past, analyst, geo, fault, score):
    finished(analyst, *(task(f"t{number}") for number in range(5)))
    past.fail("xai", fault, times=6, when=lambda prompt: not prompt.schema)
    result = bake(geo, "analysis", "grok-4.7,sonnet-5.5")
    assert result["winner"] == "sonnet-5.5"
    assert [each["score"] for each in result["models"]] == pytest.approx([0.4, score])
    assert result["models"][0]["scores"] == 7
    assert "that this bake-off scored" in adopt("grok-4.7")


def test_settings_changed_since_the_price_was_shown_are_priced_before_they_start(past):
    client = signed_in(add_member("o", "operator"))
    asked = {"task_type": "analysis", "tenant": "default", "samples": 5, "budget": "1", "models": "grok-4.7"}
    priced = client.get("/quality/bakeoffs/", asked).context["fingerprint"]
    changed = {**asked, "budget": "0.5", "models": "sonnet-5.5"}
    page = client.post("/quality/bakeoffs/", {**changed, "priced": priced}, follow=True)
    assert "Nothing was started" in page.text and not Bakeoff.objects.exists()
    client.post("/quality/bakeoffs/", {**changed, "priced": page.context["fingerprint"]})
    assert [(each.aliases, each.budget.amount) for each in Bakeoff.objects.all()] == [(["sonnet-5.5"], 0.5)]


def test_the_next_plan_follows_the_scores_and_adoption_outweighs_them(past, analyst, geo):
    change_policy("rules", history_scores=2, history_errors=1)
    past.author = judged_by_author({"claude": 0.1, "": 1.0})
    bake(geo, "analysis", "sonnet-5.5,gemini-3.1-pro")
    assert planned(analyst, task("a")).tasks.get().choice.model == "gemini-3.1-pro"
    adopt("sonnet-5.5")
    assert planned(analyst, task("a")).tasks.get().choice.model == "sonnet-5.5"


def test_stopping_hangs_up_on_the_call_in_flight(past, geo, monkeypatch):
    monkeypatch.setattr(cancelling, "GRACE_SECONDS", 0)
    monkeypatch.setattr(cancelling, "LOOK_SECONDS", 0.02)
    past.author = lambda _: Answer("Hi", silent_seconds=60)
    started = proposals.start(proposals.propose("default", "analysis", ["sonnet-5.5"], 2), Decimal(1), "ana")
    with in_the_background(work.work, started):
        wait_until(lambda: past.calls[2:])
        work.stop(started)
    assert [trial.why["code"] for trial in Trial.objects.all()] == ["stopped"] * 2
    assert Entry.objects.get(purpose="bakeoff").basis == "unconfirmed"
