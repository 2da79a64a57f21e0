"""Anthropic's format, through Anthropic's own client."""

import json
import time
from base64 import b64encode
from decimal import Decimal

import anthropic
import pytest
from anthropic.types import ErrorResponse, ModelInfo
from pydantic import BaseModel

from finops.models import Entry
from geo_site.demo.providers import Answer, Fault, Source, ToolCall
from routing.gateway import exchange, streaming
from tests.routing.gateway.formats import CITY, MessagesTalk, anthropic_client, events_in
from tests.support.media import pdf_bytes, picture_bytes
from tests.support.providers import set_up

HELLO = [{"role": "user", "content": "Hello"}]
RULES = "Answer as our style guide says. " * 1000
MARK = {"cache_control": {"type": "ephemeral"}}
SEARCH = {"type": "web_search_20250305", "name": "web_search"}
both_ways = pytest.mark.parametrize("streamed", [False, True], ids=["whole", "streamed"])


@pytest.fixture
def claude(key, providers):
    return anthropic_client(key)


def text(words, **more):
    return {"type": "text", "text": words, **more}


def post(http, **fields):
    return http.post(
        "/v1/messages", json={"model": "sonnet-5.5", "max_tokens": 500, "messages": HELLO, **fields}
    )


def test_a_coding_agents_request_is_taken_by_every_vendor(claude, providers):
    user = json.dumps({"device_id": "d" * 64, "account_uuid": "", "session_id": "s" * 36})
    providers.author = lambda prompt: Answer("Done.")
    for model in (
        "claude-sonnet-5-5",
        "gpt-5.5",
        "gemini-3.1-pro",
        "grok-4.7",
        "grok-4.20-non-reasoning",
        "code",
    ):
        raw = claude.beta.messages.with_raw_response.create(
            model=model,
            max_tokens=128_000,
            betas=["claude-code-20250219", "context-management-2025-06-27"],
            system=[
                text("x-anthropic-billing-header: cc_version=2.1; cch=1a2b3;"),
                text("You code.", **MARK),
            ],
            messages=[
                {"role": "user", "content": [text("A reminder."), text("Fix it.", **MARK)]},
                {"role": "system", "content": "Today is Monday."},
            ],
            tools=[
                {
                    "name": "Read",
                    "input_schema": {"$schema": "http://json-schema.org/draft-07/schema#", **CITY},
                }
            ],
            thinking={"type": "adaptive"},
            output_config={"effort": "high"},
            context_management={"edits": [{"type": "clear_thinking_20251015", "keep": "all"}]},
            metadata={"user_id": user, "job_code": "J-7"},
            extra_body={"temperature": 1},
        )
        assert raw.parse().content[-1].text == "Done."
        assert "context_management" in raw.headers["X-Geo-Dropped"]
        assert "cch=" not in json.dumps(providers.calls[-1].body)
    assert set(Entry.objects.values_list("end_user", "job_code")) == {(user, "J-7")}


@both_ways
def test_thinking_is_shown_when_asked_for_and_goes_back_signed(claude, providers, streamed):
    providers.author = lambda prompt: Answer("Hi.", reasoning_tokens=40, reasoning="They greet me.")
    for model, signed in {"sonnet-5.5": "signature", "gpt-5.5": "encrypted_content"}.items():
        talk = MessagesTalk(claude, model, streamed=streamed, thinking={"type": "adaptive"})
        talk.say("Hello")
        thought, said = talk.reply.content
        assert (thought.thinking, said.text) == ("They greet me.", "Hi.")
        assert talk.reply.usage.output_tokens_details.thinking_tokens == 40
        talk.say("Again")
        assert f'"{signed}":' in json.dumps(providers.calls[-1].body)
    talk.fields["model"] = "sonnet-5.5"
    talk.say("And you?")
    assert "They greet me." not in json.dumps(providers.calls[-1].body)
    set_up(providers, "local")  # It shows its reasoning unasked.
    for fields in ({}, {"thinking": {"type": "adaptive", "display": "omitted"}}):
        talk = MessagesTalk(claude, "local", streamed=streamed, **fields)
        talk.say("Hello")
        assert [block.type for block in talk.reply.content] == ["text"]


def test_a_thinking_budget_stands_for_an_effort(http, providers):
    for budget in (1024, 10_000, 31_999):
        post(http, model="gpt-5.5", thinking={"type": "enabled", "budget_tokens": budget})
    post(http, model="gpt-5.5", thinking={"type": "disabled"}, output_config={"effort": "high"})
    assert [call.prompt.effort for call in providers.calls] == ["low", "medium", "high", "none"]


def test_a_stream_has_one_block_open_at_a_time(http, providers):
    calls = [ToolCall("weather", {"city": "Recife " * 20}), ToolCall("weather", {})]
    providers.author = lambda prompt: Answer(
        "Looking.", tool_calls=calls, reasoning="Hm.", reasoning_tokens=9
    )
    tools = [{"name": "weather", "input_schema": {"type": "object"}}]
    events = list(events_in(post(http, tools=tools, thinking={"type": "adaptive"}, stream=True).text))
    steps = dict.fromkeys((each["type"].rpartition("_")[2], each.get("index")) for each in events[1:-2])
    assert list(steps) == [(step, index) for index in range(4) for step in ("start", "delta", "stop")]
    assert sum(each.get("index") == 2 for each in events) > 3
    assert events[-2]["delta"]["stop_reason"] == "tool_use"
    assert Decimal(events[-2]["cost_usd"]) == providers.bill()


@both_ways
def test_usage_counts_what_the_callers_marks_cached(claude, providers, streamed):
    system = [text(RULES, cache_control={"type": "ephemeral", "ttl": "1h"}), text("Today is Monday.")]
    talk, counts = MessagesTalk(claude, "sonnet-5.5", streamed=streamed, system=system), []
    for question in ("One?", "Two?"):
        talk.say(question)
        counts.append(
            (talk.reply.usage.cache_creation_input_tokens, talk.reply.usage.cache_read_input_tokens)
        )
    size = providers.calls[0].written_tokens
    assert (counts, size > 7000, talk.reply.usage.input_tokens < 1000) == ([(size, 0), (0, size)], True, True)
    assert sum(entry.amount for entry in Entry.objects.all()) == providers.bill()


@pytest.mark.parametrize("model", ["sonnet-5.5", "gpt-5.5", "gemini-3.1-pro"])
def test_documents_and_pictures_arrive_from_the_user_and_from_a_tool(http, providers, model):
    def source(data):
        return {"type": "base64", "media_type": "application/pdf", "data": b64encode(data).decode()}

    shown = [
        {"type": "document", "source": source(pdf_bytes()), "title": "Tides"},
        {"type": "image", "source": source(picture_bytes())},
        {"type": "document", "source": {"type": "text", "data": "Low at six."}, "title": "Notes"},
        {"type": "document", "source": {"type": "content", "content": "High at noon."}},
        {"type": "search_result", "source": "wiki", "title": "Moon", "content": [text("It pulls.")]},
    ]
    messages = [
        {"role": "user", "content": shown},
        {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "weather", "input": {}}]},
        {
            "role": "user",
            "content": [text("Go on."), {"type": "tool_result", "tool_use_id": "a", "content": shown}],
        },
    ]
    reply = post(http, model=model, messages=messages, **MessagesTalk.TOOLS)
    assert reply.is_success, reply.text
    (call,) = providers.calls
    sent = [(each.role, each.data) for each in call.prompt.media]
    assert sent == [(role, data) for role in ("user", "tool") for data in (pdf_bytes(), picture_bytes())]
    for words in ("Notes", "Low at six.", "High at noon.", "It pulls."):
        assert json.dumps(call.body).count(words) == 2


@both_ways
def test_a_search_gives_its_results_and_citations_and_can_be_sent_back(claude, providers, streamed):
    sources = [Source("https://example.org/a", "A"), Source("https://example.org/b", "B")]
    providers.author = lambda prompt: Answer("Prices rose.[^1] Pay fell.[^2] That is all.", sources=sources)
    tool = {
        **SEARCH,
        "max_uses": 2,
        "user_location": {"type": "approximate", "city": "Recife", "country": "BR"},
    }
    for provider, model in [("anthropic", "sonnet-5.5"), ("openai", "gpt-5.5"), ("openrouter", "sonnet-5.5")]:
        set_up(providers, provider)
        talk = MessagesTalk(claude, model, streamed=streamed, tools=[tool])
        assert talk.say("News?").text == "Prices rose.[1] Pay fell.[2] That is all."
        *_, use, result, first, second, rest = talk.reply.content
        assert (use.name, result.tool_use_id) == ("web_search", use.id)
        assert [each.url for each in result.content] == [each.url for each in sources]
        assert [[each.title for each in block.citations or ()] for block in (first, second, rest)] == [
            ["A"],
            ["B"],
            [],
        ]
        assert "Recife" in json.dumps(providers.calls[-1].body)
        talk.say("More?")
    assert providers.calls[0].body["tools"][0]["max_uses"] == 2
    set_up(providers, "anthropic")
    talk = MessagesTalk(claude, "research", streamed=streamed)
    talk.say("News?")
    assert [len(block.citations or ()) for block in talk.reply.content] == [1, 1, 0]


@both_ways
def test_each_way_to_end_has_its_reason(claude, providers, streamed):
    def ending(model, **fields):
        talk = MessagesTalk(claude, model, streamed=streamed, **fields)
        return talk.say("Hello").text[:20], talk.reply.stop_reason, talk.reply.stop_sequence

    providers.author = lambda prompt: Answer("One two END three. " * 100, reasoning_tokens=0)
    for model in ("sonnet-5.5", "gpt-5.5"):
        assert ending(model) == ("One two END three. O", "end_turn", None)
        assert ending(model, stop_sequences=["x", "END"]) == ("One two ", "stop_sequence", "END")
        assert ending(model, max_tokens=50)[1] == "max_tokens"
    providers.fail("anthropic", Fault.REFUSED)
    assert ending("sonnet-5.5")[1] == "refusal"


def test_the_client_parses_structured_output_and_sends_it_back(claude, providers):
    class Place(BaseModel):
        city: str

    providers.author, messages = lambda prompt: Answer('{"city": "Recife"}'), HELLO
    for model in ("gpt-5.5", "sonnet-5.5"):
        reply = claude.messages.parse(model=model, max_tokens=900, messages=messages, output_format=Place)
        assert reply.parsed_output == Place(city="Recife")
        messages = [*messages, {"role": "assistant", "content": reply.content}, *HELLO]


def test_errors_have_anthropics_shape(http, claude, providers, monkeypatch):
    def said(response):
        return response.status_code, ErrorResponse.model_validate(response.json(), strict=True).error.type

    version = {"anthropic-version": "2023-06-01"}
    assert said(post(http, model="sonet-5.5")) == (404, "not_found_error")
    assert said(http.get("/v1/files", headers=version)) == (404, "not_found_error")
    assert said(http.get("/v1/messages")) == (405, "invalid_request_error")
    providers.fail("anthropic", Fault.PROMPT_TOO_LONG)
    assert post(http).json()["error"]["message"].startswith("prompt is too long")
    providers.fail("anthropic", Fault.BAD_KEY)
    assert said(post(http)) == (502, "api_error")
    with monkeypatch.context() as smaller:
        smaller.setattr(exchange, "MOST_BODY_MB", 0)
        large = post(http)
    assert (large.status_code, large.json()["error"]["type"]) == (413, "request_too_large")
    stranger = anthropic_client("geo_unknown")
    for ask in (stranger.models.list, lambda: MessagesTalk(stranger, "auto").say("Hello")):
        with pytest.raises(anthropic.AuthenticationError) as caught:
            ask()
        assert said(caught.value.response) == (401, "authentication_error")


def test_a_silent_stream_pings_and_a_broken_one_raises(http, claude, providers, monkeypatch):
    def slow(prompt):
        time.sleep(0.1)
        return Answer("Late words. " * 50)

    monkeypatch.setattr(streaming, "KEEP_ALIVE_SECONDS", 0.02)
    providers.author = slow
    assert next(events_in(post(http, stream=True).text)) == {"type": "ping"}
    assert MessagesTalk(claude, "sonnet-5.5", streamed=True).say("Hello").text == "Late words. " * 50
    providers.fail("anthropic", Fault.BROKEN_STREAM)
    with pytest.raises(anthropic.APIStatusError, match="api_error") as caught:
        MessagesTalk(claude, "sonnet-5.5", streamed=True).say("Hello")
    assert caught.value.status_code == 200


def test_counting_tokens_is_free_and_near_the_bill(claude, providers):
    picture = MessagesTalk(claude, "").picture(b64encode(picture_bytes(1000, 1000)).decode())
    asked = {
        "system": RULES[:8000],
        "messages": [{"role": "user", "content": [picture]}],
        **MessagesTalk.TOOLS,
    }
    counted = claude.messages.count_tokens(model="sonnet-5.5", **asked).input_tokens
    past_the_context = [{"role": "user", "content": RULES * 150}]
    assert claude.messages.count_tokens(model="auto", messages=past_the_context).input_tokens > 10**6
    assert (providers.calls, Entry.objects.count()) == ([], 0)
    claude.messages.create(model="sonnet-5.5", max_tokens=500, **asked)
    assert counted == pytest.approx(providers.calls[0].input_tokens, rel=0.2)


def test_models_are_listed_in_the_callers_shape(http, claude):
    listed = [ModelInfo.model_validate(each.to_dict()).id for each in claude.models.list()]
    assert listed == [each["id"] for each in http.get("/v1/models").json()["data"]]
    assert claude.models.retrieve("claude-sonnet-5-5").type == "model"
