"""Breakpoints from the door to the simulated providers' bills."""

from dataclasses import replace
from decimal import Decimal

import pytest

from catalog.wire.vocabulary import AssistantTurn, Search, Tool, ToolResult, UserTurn
from catalog.wire.writing.search_scope import NO_REMARKS
from finops.models import Entry
from geo_site.bench.services import wait_until
from geo_site.demo.providers import Answer
from routing.plans.checks import closed_object
from tests.support.calls import call_in_flight, in_the_background, ledger_total, metered_call, order
from tests.support.providers import set_up

GUIDE = "rule" * 2000  # 2,000 simulated tokens.
FIND = Tool("find", "Finds things.", closed_object(query={"type": "string"}))
WAYS = [("sonnet-5.5", 0), ("sonnet-5.5", 1), ("gpt-6.1-sol", 0), ("gpt-6.1-sol", 1)]
WRITE_RATES = {"sonnet-5.5": {"short": "2.5", "long": "4"}, "gpt-6.1-sol": {"short": "2.5", "long": "5"}}


@pytest.fixture
def ask(simulator, database):
    set_up(simulator, "anthropic", "openai", "google", "perplexity", "xai", "openrouter", "local")

    def call(*turns, way=WAYS[0], **fields):
        settled = metered_call(asking(*turns, way=way, **fields))
        assert not simulator.calls[-1].rejection
        call.result = settled.result
        return simulator.calls[-1]

    return call


def asking(*turns, way=WAYS[0], **fields):
    plain = order(way[0], via=way[1], cap=1000)
    return replace(plain, request=replace(plain.request, turns=turns or (UserTurn("Hi"),), **fields))


def guided(lifetime="short"):
    return {"instructions": GUIDE, "cache_instructions": lifetime}


@pytest.mark.parametrize("lifetime", ["short", "long"])
@pytest.mark.parametrize("way", WAYS)
def test_a_marked_prefix_is_written_once_and_then_read(ask, simulator, way, lifetime):
    first, second = (ask(UserTurn(text), way=way, **guided(lifetime)) for text in ("one?", "two?"))

    assert (first.written_tokens, first.cached_tokens) == (2000, 0)
    assert (second.written_tokens, second.cached_tokens) == (0, 2000)
    assert first.input_cost == (2000 * Decimal(WRITE_RATES[way[0]][lifetime]) + 2) / 1_000_000
    assert second.input_cost == Decimal("0.000202")
    assert getattr(Entry.objects.earliest("id"), f"cache_write_{lifetime}_tokens") == 2000
    assert ledger_total() == simulator.bill()


@pytest.mark.parametrize("way", WAYS)
def test_an_unmarked_or_small_prefix_pays_no_write(ask, way):
    assert ask(UserTurn(GUIDE), way=way).written_tokens == 0
    assert ask(UserTurn("rule" * 400, "long"), way=way).written_tokens == 0


@pytest.mark.parametrize("way", WAYS)
def test_any_change_ahead_of_a_breakpoint_misses(ask, way):
    turns = UserTurn(GUIDE, "short"), UserTurn("Go.")
    ask(*turns, way=way)
    other_model = ("opus-5.5" if way[0] == "sonnet-5.5" else "gpt-6-luna", way[1])
    changes = [
        {"instructions": "Be brief!"},
        {"tools": (FIND,)},
        {"effort": "high"},
        {"schema": FIND.parameters},
        {"way": other_model},
    ]
    assert [ask(*turns, **{"way": way} | change).cached_tokens for change in changes] == [0] * 5
    assert ask(*turns, way=way).cached_tokens > 2000


@pytest.mark.parametrize(
    ("way", "lifetime", "seconds"),
    [(WAYS[0], "short", 300), (WAYS[1], "long", 3600), (WAYS[2], "short", 1800), (WAYS[3], "long", 43_200)],
)
def test_a_read_starts_the_lifetime_again(ask, simulator, way, lifetime, seconds):
    endpoint = order(way[0], via=way[1]).target.endpoint
    assert getattr(endpoint, f"cache_{lifetime}_seconds") == seconds
    read = []
    for pause in (seconds * 0.7, seconds * 0.7, seconds + 1, 0):
        read.append(ask(way=way, **guided(lifetime)).cached_tokens)
        simulator.age_caches(pause)
    assert read == [0, 2000, 2000, 0]


def test_an_entry_cannot_be_read_before_its_reply_begins(ask, simulator):
    with call_in_flight(simulator, asking(**guided())):
        assert ask(**guided()).written_tokens == 2000

    simulator.reset()
    simulator.author = lambda prompt: Answer("Slow.", seconds=600 if prompt.text == "Hi" else 0)
    with in_the_background(metered_call, asking(**guided())):
        wait_until(simulator.bill)
        try:
            assert ask(UserTurn("Next"), **guided()).written_tokens == 2000
        finally:
            simulator.stop()


@pytest.mark.parametrize(("blocks_later", "is_read"), [(19, True), (20, False)])
def test_anthropic_looks_20_blocks_back(ask, blocks_later, is_read):
    ask(UserTurn(GUIDE, "short"))
    later = ask(UserTurn(GUIDE), *[UserTurn("more")] * (blocks_later - 1), UserTurn("last", "short"))
    assert bool(later.cached_tokens) == is_read


def test_openai_looks_only_at_the_breakpoints_of_the_request(ask):
    ask(UserTurn(GUIDE, "short"), way=WAYS[2])
    assert not ask(UserTurn(GUIDE), UserTurn("next", "short"), way=WAYS[2]).cached_tokens
    assert ask(UserTurn(GUIDE, "short"), UserTurn("other", "short"), way=WAYS[2]).cached_tokens


@pytest.mark.parametrize("way", WAYS)
def test_too_many_breakpoints_in_the_wrong_order_still_make_a_valid_call(ask, way):
    lifetimes = ["short", "long", "short", "long", "short"]
    call = ask(*(UserTurn(GUIDE, each) for each in lifetimes), way=way, **guided())
    assert call.written_tokens == 12_000
    assert call.billed <= Entry.objects.get().held


@pytest.mark.parametrize("alias", ["gemini-3.8-flash", "grok-4.7", "gpt-5.5"])
def test_where_caching_is_automatic_a_shared_opening_is_read_and_marks_are_ignored(ask, alias):
    for text in ("one?", "two?"):
        call = ask(UserTurn(GUIDE * 3, "long"), UserTurn(text), way=(alias, 0))
    assert (call.cached_tokens > 5800, call.written_tokens) == (True, 0)
    assert "cache" not in str(call.body)


OTHERS = [("gemini-3.8-flash", 0), ("grok-4.7", 0), ("perplexity-low", 0), ("local", 0)]


@pytest.mark.parametrize("extra", [{}, {"search": Search(2)}, {"schema": FIND.parameters}], ids=str)
@pytest.mark.parametrize("way", [*WAYS, *OTHERS])
def test_a_tool_loop_ends_in_an_answer_when_tools_are_forbidden(ask, way, extra):
    fields = {"way": way, "tools": (FIND,), "schema": FIND.parameters if "search" in extra else None} | extra
    turns = [UserTurn(GUIDE, "short"), UserTurn("Tides?")]
    assert ask(*turns, **fields).prompt.text.removesuffix(f"\n\n{NO_REMARKS}") == f"{GUIDE}\n\nTides?"
    asked: AssistantTurn = ask.result.turn
    turns += [asked, ToolResult(asked.tool_calls[0].id, "find", "At noon.", cache="short")]

    last = ask(*turns, UserTurn("Answer now."), may_call_tools=False, **fields)
    assert (ask.result.stop, last.prompt.tools, last.prompt.tool_results) == ("end", (), ("At noon.",))
    assert "Finds things." in str(last.body["tools"])


def test_a_model_that_calls_a_forbidden_tool_has_not_answered(ask, simulator):
    simulator.author = lambda prompt: Answer(tool_calls=[("find", {"query": "tides"})])
    ask(way=("local", 0), tools=(FIND,), may_call_tools=False)
    assert (ask.result.stop, ask.result.turn.tool_calls) == ("invalid", ())


def test_perplexity_is_not_paid_for_searches_that_were_not_asked_for(ask):
    for search in (None, Search(2)):
        ask(way=("perplexity-low", 0), search=search)
    assert list(Entry.objects.order_by("id").values_list("searches", flat=True)) == [0, 6]
