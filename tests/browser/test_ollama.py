"""The README's path with no key: a real Ollama, with its own default settings."""

import os
from dataclasses import replace

import httpx
import pytest
from playwright.sync_api import expect

from catalog.wire.vocabulary import AssistantTurn, Request, Tool, ToolCall, ToolResult, UserTurn
from finops.models import Entry
from routing.models import Run
from routing.policy.checks import checked
from routing.policy.versions import current_policy, replace_policy
from tests.support.browser import sign_in
from tests.support.calls import metered_call, order
from tests.support.commands import serving
from tests.support.people import add_member
from tests.support.runs import change_policy

REQUEST = "What is the capital of France?"


@pytest.fixture(autouse=True)
def unloaded(database, ollama):
    """As after `ollama pull`. The newest model is an embedder, which takes no task."""
    os.environ["LOCAL_BASE_URL"] = f"{ollama}/v1"
    for model in httpx.get(f"{ollama}/api/ps").json()["models"]:
        httpx.post(f"{ollama}/api/generate", json={"model": model["name"], "keep_alive": 0}, timeout=60)
    change_policy("task_types", output_cap_tokens=200, typical_output_tokens=50)


def ask(*turns, alias="local", cap=40, **fields):
    request = Request("", turns, cap, **fields)
    return metered_call(replace(order(alias, cap=cap), request=request)).result


@pytest.mark.long
def test_in_the_terminal(geo):
    assert "smollm2:latest and a context of 4096 tokens" in " ".join(geo("doctor").out.split())
    result = geo("run", REQUEST, "--yes", "--json")
    assert (result.status, result.json["status"], result.json["spent_usd"]) == (0, "done", "0"), result.out
    assert result.json["tasks"][-1]["output"].strip()
    planning = Entry.objects.filter(purpose="planner").first()
    assert (planning.served_model, planning.output_tokens > 0) == ("smollm2:latest", True)

    os.environ["LOCAL_MODEL"] = "SmolLM2"
    result = geo("run", "word " * 19_900, "--yes")
    said = " ".join((result.out + result.err).split())
    assert (result.status, "4096 tokens" in said, "OLLAMA_CONTEXT_LENGTH" in said) == (1, True, True), said


@pytest.mark.long
def test_on_the_web(page, tmp_path):
    def submit(request):
        page.goto(server.url)
        page.fill("[name=request]", request)
        page.get_by_role("button", name="Plan").click()

    add_member("ana", "analyst")
    with serving(tmp_path) as server:
        sign_in(page, server, "ana")
        submit(REQUEST)
        page.get_by_role("button", name="Approve").first.click(timeout=300_000)
        expect(page.locator(".prose").first).to_be_visible(timeout=300_000)
        expect(page.get_by_role("button", name="Cancel run")).to_have_count(0, timeout=300_000)
        run = Run.objects.get()
        assert run.status == "done"
        expect(page.locator(".prose").first).to_contain_text(run.plan_tasks.last().output.split()[-1])

        submit("word " * 19_900)
        expect(page.get_by_text("OLLAMA_CONTEXT_LENGTH").first).to_be_visible()


def test_no_earlier_message_is_dropped_and_no_answer_pushes_the_prompt_out(ollama):
    os.environ["LOCAL_MODEL"] = "team/narrow"
    dropped = ask(UserTurn("word " * 300), AssistantTurn("Noted."), UserTurn("What did I say?"))
    numbers = {"type": "array", "items": {"type": "integer"}, "minItems": 200}
    crowded = ask(UserTurn("word " * 180), cap=500, schema=numbers)
    for failure in (dropped, crowded):
        assert (failure.prompt_too_long, "256 tokens" in failure.message) == (True, True)
    assert ask(UserTurn("Count."), cap=3, schema=numbers).stop == "truncated"


def test_an_ollama_added_under_another_name_cuts_nothing_either(ollama):
    os.environ.update(OFFICE_BASE_URL=f"{ollama}/v1", OFFICE_API_KEY="none")
    document = current_policy().model_dump()
    price = {"input": 0, "output": 0, "source": "Our own machine", "read_on": "2026-12-30"}
    endpoint = {"provider": "office", "api_id": "team/narrow", "takes_effort": False, "price": price}
    sizes = {"context_tokens": 128_000, "max_output_tokens": 100}
    document["providers"] += ({"name": "office"},)
    document["models"] += (
        {"alias": "office", "vendor": "office", "tier": "standard", **sizes, "endpoints": [endpoint]},
    )
    replace_policy(checked(document), "tests", "A second machine")
    assert "OLLAMA_CONTEXT_LENGTH" in ask(UserTurn("word " * 300), alias="office").message


def test_tool_calls_go_both_ways():
    os.environ["LOCAL_MODEL"] = "team/narrow"
    tool = Tool("weather", "", {"type": "object", "properties": {"city": {"type": "string"}}})
    examples = [
        turn
        for city in ("Rome", "Oslo", "Lima")
        for turn in (
            UserTurn(f"Weather in {city}?"),
            AssistantTurn("", (ToolCall(city, "weather", {"city": city}),)),
            ToolResult(city, "weather", "Sunny"),
        )
    ]
    reply = ask(*examples, UserTurn("Weather in Paris?"), tools=(tool,))
    [call] = reply.turn.tool_calls
    assert (reply.stop, call.name, call.arguments) == ("tools", "weather", {"city": "Paris"})
    result = ToolResult(call.id, "weather", "Rainy")
    assert ask(UserTurn("Weather in Paris?"), reply.turn, result, cap=3, tools=(tool,)).bill.usages
