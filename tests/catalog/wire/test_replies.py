"""Text, stop reasons, usage and cost."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest

from catalog.common.resumable import run
from catalog.wire.client import MOST_CONTINUATIONS, call
from catalog.wire.vocabulary import Bill, Engine, Search, Usage
from tests.catalog.wire import scripts
from tests.catalog.wire.loopback import DIALECTS, HANG_UP, Answer, plain, question, sse, stream
from tests.catalog.wire.scripts import FAMILY, USAGE, says, text_events

TEN_AND_FIVE = Usage(input=10, output=5)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_an_answer_is_streamed_and_billed(provider, dialect):
    reply = provider.ask(dialect, says(dialect, "Olá,", " mundo\u2028!"))
    assert (reply.stop, reply.turn.text) == ("end", "Olá, mundo\u2028!")
    assert provider.deltas == ["Olá,", " mundo\u2028!"]
    assert reply.bill == Bill((TEN_AND_FIVE,), None, "r1", "served")


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_stream_may_be_cut_into_single_bytes_and_mislabelled(provider, dialect):
    whole = b"".join(map(sse, text_events(dialect, "ação"))).replace(b"\\u00e7", "ç".encode()).rstrip()
    reply = provider.ask(dialect, Answer([bytes([byte]) for byte in whole.replace(b"\n", b"\r\n")]))
    assert reply.turn.text == "ação"


WHOLE = {
    "messages": {"content": [{"type": "text", "text": "Hi"}], "stop_reason": "end_turn"},
    "responses": {"status": "completed", "output": [scripts.message_item("Hi")]},
    "interactions": {
        "status": "completed",
        "steps": [{"type": "model_output", "content": [{"type": "text", "text": "Hi"}]}],
    },
    "chat": {"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}]},
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_paid_answer_that_was_not_streamed_is_kept(provider, dialect):
    reply = provider.ask(dialect, plain(WHOLE[FAMILY[dialect]] | {"usage": USAGE[FAMILY[dialect]]}))
    assert (reply.turn.text, provider.deltas, reply.bill.usages) == ("Hi", ["Hi"], (TEN_AND_FIVE,))


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_break_after_the_final_event_loses_nothing(provider, dialect):
    reply = provider.ask(dialect, stream(text_events(dialect, "Hi"), HANG_UP))
    assert (reply.stop, reply.bill.usages) == ("end", (TEN_AND_FIVE,))


@pytest.mark.parametrize(
    ("dialect", "options", "stop"),
    [
        ("anthropic", {"stop": "max_tokens"}, "truncated"),
        ("anthropic", {"stop": "model_context_window_exceeded"}, "truncated"),
        ("anthropic", {"stop": "pause_turn"}, "truncated"),
        ("anthropic", {"stop": "refusal"}, "refused"),
        ("anthropic", {"stop": "schema_enforcement_failed"}, "invalid"),
        (
            "openai",
            {"stop": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}},
            "truncated",
        ),
        ("xai", {"stop": "incomplete", "incomplete_details": {"reason": "content_filter"}}, "refused"),
        ("openai", {"stop": "failed", "error": {"code": "bio_policy", "message": "No."}}, "refused"),
        ("gemini", {"stop": "incomplete"}, "truncated"),
        ("gemini", {"stop": "requires_continuation"}, "truncated"),
        ("openrouter", {"stop": "content_filter"}, "refused"),
        ("chat", {"stop": "length"}, "truncated"),
    ],
)
def test_the_stop_reason_wins_over_a_valid_value(provider, dialect, options, stop):
    reply = provider.ask(dialect, says(dialect, "{}", **options), schema={"type": "object"})
    assert (reply.stop, reply.bill.usages, len(provider.received)) == (stop, (TEN_AND_FIVE,), 1)
    assert reply.detail


def test_a_refusal_keeps_its_reason(provider):
    item = scripts.message_item("") | {"content": [{"type": "refusal", "refusal": "I cannot."}]}
    for dialect, events in [
        ("openai", scripts.responses([item])),
        ("chat", scripts.chat([{"refusal": "I cannot."}])),
    ]:
        reply = provider.ask(dialect, stream(events))
        assert (reply.stop, reply.detail) == ("refused", "I cannot.")


@pytest.mark.parametrize("dialect", DIALECTS)
def test_an_empty_answer_is_invalid_and_billed(provider, dialect):
    reply = provider.ask(dialect, says(dialect, " \n"))
    assert (reply.stop, reply.detail, reply.bill.usages) == (
        "invalid",
        "The answer is empty.",
        (TEN_AND_FIVE,),
    )


@pytest.mark.parametrize("arguments", ['{"query": ', "[1]"])
@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_tool_call_with_broken_arguments_is_not_offered(provider, dialect, arguments):
    reply = provider.ask(dialect, stream(scripts.tool_events(dialect, [arguments])))
    assert (reply.stop, reply.turn.tool_calls) == ("invalid", ())


def test_local_tool_calls_may_share_an_index_or_lack_an_id(provider):
    function = {"name": "find", "arguments": "{}"}
    pieces = [
        {"id": "a", "function": function},
        {"id": "b", "function": function},
        {"index": 1, "function": function},
    ]
    reply = provider.ask("chat", stream(scripts.chat([{"tool_calls": [piece]} for piece in pieces])))
    assert (reply.stop, len({tool_call.id for tool_call in reply.turn.tool_calls})) == ("tools", 3)


COUNTS = {
    "anthropic": (
        {
            "input_tokens": 100,
            "cache_read_input_tokens": 20,
            "cache_creation_input_tokens": 7,
            "cache_creation": {"ephemeral_5m_input_tokens": 3, "ephemeral_1h_input_tokens": 4},
            "output_tokens": 50,
            "output_tokens_details": {"thinking_tokens": 30},
            "server_tool_use": {"web_search_requests": 2},
        },
        Usage(100, 20, 3, 4, 50, 30, 2),
    ),
    "openai": (
        {
            "input_tokens": 127,
            "input_tokens_details": {
                "cached_tokens": 20,
                "cache_write_tokens": 7,
                "cache_write_tokens_details": {"ttl_30m_tokens": 3, "ttl_12h_tokens": 4},
            },
            "output_tokens": 50,
            "output_tokens_details": {"reasoning_tokens": 30},
        },
        Usage(100, 20, 3, 4, 50, 30, 0),
    ),
    "xai": (
        {
            "input_tokens": 120,
            "input_tokens_details": {"cached_tokens": 20},
            "output_tokens": 20,
            "output_tokens_details": {"reasoning_tokens": 30},
            "total_tokens": 170,
            "server_side_tool_usage_details": {"web_search_calls": 1, "x_search_calls": 1},
        },
        Usage(100, 20, 0, 0, 50, 30, 2),
    ),
    "perplexity": (
        {
            "input_tokens": 123,
            "input_tokens_details": {"cache_read_input_tokens": 20, "cache_creation_input_tokens": 3},
            "output_tokens": 50,
            "tool_calls_details": {"search_web": {"invocation": 2}, "fetch_url": {"invocation": 9}},
        },
        Usage(100, 20, 3, 0, 50, 0, 2),
    ),
    "gemini": (
        {
            "total_input_tokens": 110,
            "total_cached_tokens": 20,
            "total_tool_use_tokens": 10,
            "total_output_tokens": 20,
            "total_thought_tokens": 30,
            "grounding_tool_count": [{"type": "google_search", "count": 2}],
        },
        Usage(100, 20, 0, 0, 50, 30, 2),
    ),
    "openrouter": (
        {
            "prompt_tokens": 123,
            "prompt_tokens_details": {"cached_tokens": 20, "cache_write_tokens": 3},
            "completion_tokens": 50,
            "completion_tokens_details": {"reasoning_tokens": 30},
            "server_tool_use_details": {"web_search_requests": 2},
        },
        Usage(100, 20, 3, 0, 50, 30, 2),
    ),
    "chat": (
        {"prompt_tokens": 120, "prompt_cache_hit_tokens": 20, "completion_tokens": 50},
        Usage(100, 20, 0, 0, 50),
    ),
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_counts_do_not_overlap(provider, dialect):
    reported, usage = COUNTS[dialect]
    assert provider.ask(dialect, says(dialect, "Hi", usage=reported)).bill.usages == (usage,)


@pytest.mark.parametrize("count", [-1, "5", float("nan"), float("inf"), 1.5, True, [], 10**30, None, 0])
@pytest.mark.parametrize("dialect", ["anthropic", "openai", "gemini", "chat"])
def test_senseless_usage_is_unknown_and_the_answer_is_kept(provider, dialect, count):
    reply = provider.ask(dialect, says(dialect, "Hi", usage=dict.fromkeys(USAGE[FAMILY[dialect]], count)))
    assert (reply.turn.text, reply.bill.usages) == ("Hi", ())


@pytest.mark.parametrize(
    ("dialect", "written", "billed"),
    [
        ("xai", '"cost_in_usd_ticks": 12345', "0.0000012345"),
        ("xai", '"cost_in_usd_ticks": 0', "0"),
        ("xai", '"cost_in_usd_ticks": -1', None),
        ("perplexity", '"cost": {"total_cost": 0.00731, "currency": "USD"}', "0.00731"),
        ("perplexity", '"cost": {"total_cost": 1, "currency": "EUR"}', None),
        ("perplexity", '"cost": 1', None),
        ("openrouter", '"cost": 0.10000000000000000001', "0.10000000000000000001"),
        ("openrouter", '"cost": 1.2e-7', "0.00000012"),
        ("openrouter", '"cost": 0.0', "0"),
        ("openrouter", '"cost": 0.1, "cost_details": {"upstream_inference_cost": 0.2}', "0.1"),
        (
            "openrouter",
            '"cost": 0.1, "is_byok": true, "cost_details": {"upstream_inference_cost": 0.2}',
            "0.3",
        ),
        ("openrouter", '"cost": 0.1, "is_byok": true', None),
        *(
            ("openrouter", f'"cost": {bad}', None)
            for bad in ("null", "NaN", "1e999", "-0.1", '"free"', "true")
        ),
        ("chat", '"cost": 3', None),
    ],
)
def test_the_billed_cost_is_exact_or_unknown(provider, dialect, written, billed):
    events = text_events(dialect, "Hi", usage=USAGE[FAMILY[dialect]] | {"COST": 0})
    reply = provider.ask(
        dialect, stream(sse(event).replace(b'"COST": 0', written.encode()) for event in events)
    )
    assert reply.bill.billed_usd == (billed and Decimal(billed))
    assert reply.bill.usages == (TEN_AND_FIVE,)


def paused():
    use = [{"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {}}]
    return stream(scripts.messages([scripts.text_block("Searching."), use], "pause_turn"))


def test_a_paused_search_goes_on_with_one_usage_per_request(provider):
    reply = provider.ask("anthropic", paused(), says("anthropic", "Found."), search=Search())
    assert reply.turn.text == "".join(provider.deltas) == "Found."
    assert (reply.stop, reply.bill.usages) == ("end", (TEN_AND_FIVE, TEN_AND_FIVE))
    assert provider.sent["messages"][-1]["role"] == "assistant"
    assert "server_tool_use" in json.dumps(provider.sent["messages"][-1])


def test_only_a_short_remark_that_cites_nothing_is_dropped_before_a_search(provider):
    search, long = [{"type": "server_tool_use", "name": "web_search"}], "A first part. " * 50
    note = {"type": "citations_delta", "citation": {"url": scripts.TIDES}}
    remark, cited, last = (
        scripts.text_block("Let me see."),
        [*scripts.text_block("So."), note],
        scripts.text_block("End."),
    )
    blocks = [remark, search, scripts.text_block(long), search, cited, search, last]
    reply = provider.ask("anthropic", stream(scripts.messages(blocks)), search=Search())
    assert reply.turn.text == f"{long}\n\nSo.⟦1⟧\n\nEnd."


@pytest.mark.parametrize("dialect", ["xai", "gemini"])
def test_an_answer_that_is_listed_ahead_of_its_search_is_no_remark(provider, dialect):
    said, search, events = scripts.message_item, {"type": "web_search_call"}, scripts.responses
    if dialect == "gemini":
        said, search, events = scripts.output_step, [{"type": "google_search_call"}], scripts.interactions
    for items in ([said("Yes."), search], [said("Let me see."), search, said("Yes.")]):
        reply = provider.ask(dialect, stream(events(items)), search=Search())
        assert reply.turn.text == "".join(provider.deltas) == "Yes."


def test_commentary_alone_is_no_answer(provider):
    events = scripts.responses([scripts.message_item("I will look.") | {"phase": "commentary"}])
    assert provider.ask("openai", stream(events)).stop == "invalid"


def test_a_search_that_keeps_pausing_is_given_up(provider):
    reply = provider.ask("anthropic", *[paused()] * 9, search=Search())
    assert reply.stop == "truncated"
    assert len(provider.received) == len(reply.bill.usages) == 1 + MOST_CONTINUATIONS


@pytest.mark.parametrize(
    ("second", "partial"), [(plain({}, 529), False), (stream(scripts.unfinished("anthropic"), HANG_UP), True)]
)
def test_a_later_request_that_fails_leaves_the_first_one_owed(provider, second, partial):
    failure = provider.ask("anthropic", paused(), second, search=Search())
    assert (failure.surely_free, failure.blip) == (False, False)
    assert (failure.bill.usages, failure.bill.partial) == ((TEN_AND_FIVE,), partial)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_one_connection_serves_answers_and_errors(provider, dialect):
    ports = set()
    for answer in (says(dialect, "Hi"), plain({}, 500, {"Set-Cookie": "a=b"}), says(dialect, "Hi")):
        provider.ask(dialect, answer)
        ports.add(provider.received[0].client_port)
    assert len(ports) == 1
    assert "Cookie" not in provider.received[0].headers


def test_more_than_a_hundred_calls_are_in_flight_at_once(provider):
    everyone = threading.Barrier(120, timeout=20)
    provider.play(*[Answer([everyone.wait, *map(sse, text_events("chat", "Hi"))])] * everyone.parties)
    connection = provider.connection("chat", silence=20)
    with ThreadPoolExecutor(everyone.parties) as pool:
        replies = pool.map(
            lambda _: run(call(connection, Engine("m"), question(), repr)), range(everyone.parties)
        )
    assert {reply.turn.text for reply in replies} == {"Hi"}
