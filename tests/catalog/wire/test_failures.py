"""Every documented error, and what a network can do to a call."""

import copy
import itertools
import socket
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from catalog.common.resumable import run
from catalog.wire import exchange
from catalog.wire.client import call
from catalog.wire.vocabulary import Bill, Connection, Engine, Failure, Reply, Tool, Usage
from tests.catalog.wire import scripts
from tests.catalog.wire.loopback import DIALECTS, HANG_UP, KEY, RESET, STALL, Answer, plain, question, stream
from tests.catalog.wire.scripts import says, unfinished


def anthropic(kind, message="No.", **fields):
    return {"type": "error", "error": {"type": kind, "message": message, **fields}, "request_id": "req_1"}


def error(code, message="No.", **fields):
    return {"error": {"code": code, "message": message, **fields}}


def xai(code, message):
    return {"code": code, "error": message}


def openrouter(status, kind):
    return error(status, metadata={"error_type": kind})


INVALID = "invalid_request_error"
NO_CREDIT = "Your credit balance is too low to access the Anthropic API."
DEPLETED = "Your prepayment credits are depleted."
SPENT = "Your team has either used all available credits or reached its monthly spending limit."
SOUNDS_LIKE_BILLING = "You exceeded your current quota, please check your plan and billing details."
TOO_MANY = "The input token count (2000000) exceeds the maximum number of tokens allowed (1048576)."
OPENAI_BILLING = (
    "credit_balance_exhausted",
    "billing_not_active",
    "organization_spend_limit_exceeded",
    "project_spend_limit_exceeded",
    "api_key_spend_limit_exceeded",
    "organization_usage_limit_exceeded",
    "insufficient_quota",
)
ERRORS = {
    "anthropic": [
        (401, anthropic("authentication_error"), "account"),
        (403, anthropic("permission_error"), "account"),
        (400, anthropic(INVALID, NO_CREDIT), "account"),
        (402, anthropic("billing_error"), "account"),
        (400, anthropic(INVALID, "You have reached your specified API usage limits."), "account"),
        (400, anthropic(INVALID, "You have reached your specified workspace API usage limits."), "account"),
        (
            429,
            anthropic("rate_limit_error", details={"error_code": "enforced_spend_limit_reached"}),
            "account",
        ),
        (429, anthropic("rate_limit_error"), "transient"),
        (529, anthropic("overloaded_error"), "blip"),
        (500, anthropic("api_error"), "blip"),
        (400, anthropic(INVALID, "prompt is too long: 9 tokens > 8 maximum"), "too long"),
        (413, anthropic("request_too_large"), "too long"),
        (404, anthropic("not_found_error"), "request"),
        (400, anthropic(INVALID, "The block is bound to a different conversation."), "request"),
    ],
    "openai": [
        (401, error("invalid_api_key", type=INVALID), "account"),
        *((429, error(code), "account") for code in OPENAI_BILLING),
        (429, error(None, type="insufficient_quota"), "account"),
        (429, error("rate_limit_exceeded", "Add a payment method on the billing page."), "transient"),
        (429, error("slow_down"), "transient"),
        (503, error("server_is_overloaded", type="service_unavailable_error"), "blip"),
        (400, error("context_length_exceeded"), "too long"),
        *((status, error("model_not_found"), "request") for status in (400, 403, 404)),
    ],
    "gemini": [
        (401, error("authentication"), "account"),
        (400, error(400, status="INVALID_ARGUMENT", details=[{"reason": "API_KEY_INVALID"}]), "account"),
        (400, [error(400, status="INVALID_ARGUMENT", details=[{"reason": "API_KEY_INVALID"}])], "account"),
        (402, error("payment_required"), "account"),
        (400, error("failed_precondition"), "account"),
        (400, error(400, status="FAILED_PRECONDITION"), "account"),
        *((status, error(status, DEPLETED, status="RESOURCE_EXHAUSTED"), "account") for status in (402, 429)),
        (429, error("quota_exceeded"), "transient"),
        (429, error(429, SOUNDS_LIKE_BILLING, status="RESOURCE_EXHAUSTED"), "transient"),
        (503, error(503, status="UNAVAILABLE"), "blip"),
        (400, error(400, TOO_MANY, status="INVALID_ARGUMENT"), "too long"),
        (400, error("parameter_unknown"), "request"),
        (404, error("model_not_found"), "request"),
        (404, error(404, status="NOT_FOUND"), "request"),
    ],
    "perplexity": [
        (401, error(401, "Invalid API key provided."), "account"),
        (401, error(401, type="insufficient_quota"), "account"),
        (429, error(429, type="request_rate_limit_exceeded"), "transient"),
    ],
    "xai": [
        (400, xai("invalid-argument", "Incorrect API key provided: xa***Yz."), "account"),
        (401, xai("unauthenticated", "No credentials presented."), "account"),
        *((status, xai("permission-denied", SPENT), "account") for status in (403, 429)),
        (403, xai("permission-denied", "Your newly created team doesn't have any credits yet."), "account"),
        (403, xai("permission-denied", "The API key xai-...Yz is disabled."), "account"),
        (403, xai("permission-denied", "This request is not allowed."), "request"),
        (429, xai("resource-exhausted", "Too many requests."), "transient"),
        (
            400,
            xai("invalid-argument", "This model's maximum prompt length is 8 but the request contains 9"),
            "too long",
        ),
        (400, xai("invalid-argument", "Model not found: grok-0"), "request"),
        (404, xai("not-found", "It does not exist or your team does not have access to it."), "request"),
        (400, xai("invalid-argument", "The model does not support parameter reasoningEffort."), "request"),
    ],
    "openrouter": [
        (401, openrouter(401, "authentication"), "account"),
        (402, openrouter(402, "payment_required"), "account"),
        (403, error(403, "Key limit exceeded"), "account"),
        (
            402,
            error(
                402,
                metadata={"error_type": "payment_required", "limit_source": "openrouter_in_flight_budget"},
            ),
            "transient",
        ),
        (429, openrouter(429, "rate_limit_exceeded"), "transient"),
        (408, openrouter(408, "timeout"), "transient"),
        *((status, openrouter(status, "provider_unavailable"), "blip") for status in (502, 503, 524)),
        (529, openrouter(529, "provider_overloaded"), "blip"),
        (400, openrouter(400, "context_length_exceeded"), "too long"),
        (400, error(400, "This endpoint's maximum context length is 8 tokens."), "too long"),
        (400, error(400, "a/b is not a valid model ID"), "request"),
    ],
    "chat": [
        (400, error(400, type="exceed_context_size_error"), "too long"),
        (400, {"object": "error", "message": "This model's maximum context length is 8 tokens."}, "too long"),
        (400, error(400, "Bad input: " + "word " * 80 + NO_CREDIT), "request"),
        (402, error(INVALID, "Insufficient Balance"), "account"),
        (404, {"error": "model 'x' not found"}, "request"),
        (502, b"<html><title>502 Bad Gateway</title></html>", "blip"),
        (403, b"<html><title>Attention Required! | Cloudflare</title></html>", "request"),
        (500, b"\xff\xfe", "blip"),
        (429, b"", "transient"),
        (422, {"error": {"message": 5, "code": [], "details": 1, "metadata": "x"}}, "request"),
    ],
}


@pytest.mark.parametrize(
    ("dialect", "status", "body", "expected"), [(name, *row) for name, rows in ERRORS.items() for row in rows]
)
def test_an_error_status_is_classed_by_its_body(provider, dialect, status, body, expected):
    failure = provider.ask(dialect, plain(body, status))
    assert failure.kind == {"blip": "transient", "too long": "request"}.get(expected, expected)
    assert (failure.blip, failure.prompt_too_long) == (expected == "blip", expected == "too long")
    assert (failure.status, failure.surely_free, len(provider.received)) == (status, True, 1)


GUIDELINES = "Content violates usage guidelines."


@pytest.mark.parametrize("status", [200, 400, 403, 429, 502])
@pytest.mark.parametrize(
    ("dialect", "body"),
    [
        ("xai", xai("The caller does not have permission", GUIDELINES)),
        ("openrouter", error(403, "No.", metadata={"reasons": ["violence"], "flagged_input": "x"})),
        ("openrouter", error(403, "Provider returned error", metadata={"raw": GUIDELINES})),
        ("openai", error("cyber_policy")),
        ("chat", error("content_filter")),
    ],
)
def test_a_content_refusal_is_one_under_any_status(provider, dialect, body, status):
    assert provider.ask(dialect, plain(body, status)).stop == "refused"


@pytest.mark.parametrize("status", [200, 400])
@pytest.mark.parametrize("words", ["Invalid API key", "credit balance is too low"])
def test_an_error_that_echoes_the_request_does_not_bench_the_account(provider, words, status):
    echo = plain(anthropic(INVALID, f"Unknown keyword '{words}'"), status)
    assert provider.ask("anthropic", echo, tools=(Tool("find", "", {words: 1}),)).kind == "request"


@pytest.mark.parametrize(
    ("status", "headers", "body", "wait", "blip"),
    [
        (429, {"Retry-After": "2"}, {}, 2, True),
        (503, {"Retry-After": "30"}, {}, 30, False),
        (429, {"retry-after-ms": "250", "Retry-After": "1"}, {}, 0.25, True),
        (429, {"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}, {}, 0, True),
        (429, {"Retry-After": "1e30"}, {}, 86400, False),
        (429, {}, error(429, details=[{"@type": "x"}, {"retryDelay": "17.5s"}]), 17.5, False),
        (429, {}, error("quota_exceeded", "Please retry in 41.2s."), 41.2, False),
        *((429, {"Retry-After": junk}, {}, None, False) for junk in ("soon", "-1", "nan", "inf")),
    ],
)
def test_the_wait_is_read_in_every_form(provider, status, headers, body, wait, blip):
    failure = provider.ask("gemini", plain(body, status, headers))
    assert (failure.retry_after, failure.blip) == (wait, blip)


def test_a_wait_may_be_a_date(provider):
    moment = format_datetime(datetime.now(UTC) + timedelta(seconds=90), usegmt=True)
    assert 80 < provider.ask("openai", plain({}, 429, {"Retry-After": moment})).retry_after <= 90


MID_STREAM = {
    "anthropic": anthropic("overloaded_error", "Broke."),
    "openai": {
        "type": "response.failed",
        "response": {"status": "failed", **error("server_error", "Broke.")},
    },
    "xai": {"type": "error", "code": None, "message": "Broke."},
    "perplexity": {"type": "response.failed", "error": {"message": "Broke."}},
    "gemini": {"event_type": "error", **error("internal", "Broke.")},
    "openrouter": {**error(502, "Broke."), "choices": [{"delta": {}, "finish_reason": "error"}]},
    "chat": b"event: error\ndata: Broke.\n\n",
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_an_error_in_a_stream_is_not_free(provider, dialect):
    failure = provider.ask(dialect, stream([*unfinished(dialect), MID_STREAM[dialect]]))
    assert failure == Failure("transient", "Broke.", 200, bill=Bill((), None, "r1", "served"))


@pytest.mark.parametrize(
    ("dialect", "answer", "kind", "free"),
    [
        (
            "openai",
            stream([unfinished("openai")[0], {"type": "error", **error("insufficient_quota")}]),
            "account",
            True,
        ),
        ("openai", stream([{"type": "error", "code": "context_length_exceeded"}]), "request", True),
        ("openai", stream([*unfinished("openai"), error("insufficient_quota")]), "account", False),
        ("anthropic", stream([*unfinished("anthropic"), anthropic(INVALID)]), "transient", False),
        ("anthropic", stream([anthropic("overloaded_error")]), "transient", False),
        ("openrouter", plain(error(402)), "account", True),
        ("openrouter", plain(error(502)), "transient", False),
        ("perplexity", plain({"status": "failed", "output": [], **error("x")}), "transient", False),
        ("gemini", says("gemini", "Hi", stop="cancelled"), "transient", False),
    ],
)
def test_an_error_inside_a_200_is_free_only_as_a_refusal_before_any_work(
    provider, dialect, answer, kind, free
):
    failure = provider.ask(dialect, answer)
    assert (failure.kind, failure.surely_free, failure.blip) == (kind, free, False)


def test_usage_that_follows_an_error_is_kept(provider):
    events = [*unfinished("chat"), MID_STREAM["openrouter"], {"usage": scripts.USAGE["chat"] | {"cost": 2}}]
    bill = provider.ask("openrouter", stream(events)).bill
    assert (bill.usages, bill.billed_usd) == ((Usage(input=10, output=5),), 2)


@pytest.mark.parametrize(
    "ending", [(), (HANG_UP,), (b'data: {"type": \n\n',), (b"data: [1]\n\n",), (scripts.DONE,)]
)
@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_broken_stream_has_an_unknown_cost_and_keeps_its_id(provider, dialect, ending):
    failure = provider.ask(dialect, stream(unfinished(dialect), *ending))
    assert (failure.kind, failure.surely_free, failure.blip) == ("transient", False, False)
    assert (failure.bill, provider.deltas) == (Bill((), None, "r1", "served"), ["Half"])


def test_a_running_count_is_not_a_bill(provider):
    events = [{"choices": [{"delta": {"content": "Half"}}], "usage": scripts.USAGE["chat"]}]
    assert provider.ask("chat", stream(events, HANG_UP)).bill.usages == ()


@pytest.mark.parametrize(
    "body", [b"", b"<html>Sign in</html>", b"{}", b"[]", b"OK", b"\xff\x00", b"[" * 5000]
)
@pytest.mark.parametrize("dialect", ["anthropic", "openai", "gemini", "chat"])
def test_a_200_that_is_no_answer_is_transient(provider, dialect, body):
    failure = provider.ask(dialect, plain(body))
    assert (failure.kind, failure.surely_free) == ("transient", False)


@pytest.mark.parametrize("answer", [Answer([STALL], status=None), stream(unfinished("chat"), STALL)])
def test_silence_after_the_request_is_not_free(provider, answer):
    failure = provider.ask("chat", answer, silence=0.2)
    assert (failure.kind, failure.surely_free) == ("transient", False)
    assert failure.message == "The provider was silent for 0.2 seconds."


@pytest.mark.parametrize("how", [RESET, HANG_UP])
def test_a_reset_before_any_reply_is_a_free_blip(provider, how):
    failure = provider.ask("openai", Answer([how], status=None))
    assert (failure.kind, failure.surely_free, failure.blip, len(provider.received)) == (
        "transient",
        True,
        True,
        1,
    )


def test_a_reset_in_a_stream_is_not_free(provider):
    failure = provider.ask("openai", stream(unfinished("openai"), RESET))
    assert (failure.kind, failure.surely_free) == ("transient", False)


def test_an_error_status_with_a_broken_body_is_still_free(provider):
    failure = provider.ask("openai", Answer([b'{"err', HANG_UP], 503))
    assert (failure.status, failure.surely_free) == (503, True)


def test_a_refused_connection_is_free():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        connection = Connection("chat", f"http://127.0.0.1:{deaf.getsockname()[1]}/v1", "")
        failure = run(call(connection, Engine("m"), question(), repr))
    assert (failure.kind, failure.surely_free) == ("transient", True)
    assert failure.message == "The provider could not be reached: nothing is listening at its address."


def test_a_broken_stream_is_told_in_plain_words(provider):
    failure = provider.ask("chat", stream(unfinished("chat"), HANG_UP))
    assert failure.message == "The connection broke before the reply was complete."


@pytest.mark.parametrize("url", ["", "no-scheme/v1", "http://127.0.0.1:port", "http://\x00"])
def test_an_unusable_base_url_is_the_accounts_fault(url):
    failure = run(call(Connection("chat", url, KEY), Engine("m"), question(), repr))
    assert (failure.kind, failure.surely_free) == ("account", True)


def test_a_redirect_is_not_followed(provider):
    failure = provider.ask("openai", plain(b"", 307, {"Location": "/elsewhere"}), says("openai", "Hi"))
    assert (failure.status, failure.surely_free, len(provider.received)) == (307, True, 1)


@pytest.mark.parametrize("chunk", [b"x" * 65536, b": ping\n\n" * 8192], ids=["one line", "keep-alives"])
def test_an_endless_stream_is_cut_at_the_size_limit(provider, monkeypatch, chunk):
    monkeypatch.setattr(exchange, "MOST_REPLY_BYTES", 2**19)
    failure = provider.ask("chat", Answer(itertools.repeat(chunk)))
    assert (failure.message, failure.surely_free) == (
        "The reply could not be read: it passed the limit of 0.5 MiB.",
        False,
    )


def test_an_endless_stream_is_cut_at_the_time_limit(provider, monkeypatch):
    monkeypatch.setattr(exchange, "LONGEST_REPLY_SECONDS", 0.06)
    assert "minutes" in provider.ask("chat", Answer(itertools.repeat(b": ping\n\n"))).message


JUNK = st.sampled_from(
    [None, True, -1, 1.5, float("nan"), 10**30, "", "\x00\ud800", [], [None], [[1]], {}, {"a": {}}]
)


def slots(value):
    """Every place in a JSON value, as its container and key."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from slots(value[key])


@settings(max_examples=200, deadline=None, database=None)
@given(dialect=st.sampled_from(DIALECTS), data=st.data())
def test_no_wrong_shape_raises(provider, dialect, data):
    choices = [
        scripts.text_events(dialect, "Hi"),
        scripts.tool_events(dialect),
        scripts.search_events(dialect),
        [*unfinished(dialect), MID_STREAM[dialect]],
    ]
    events = copy.deepcopy(data.draw(st.sampled_from(choices)))
    for _ in range(data.draw(st.integers(1, 3))):
        places = [place for event in events for place in slots(event)]
        container, key = places[data.draw(st.integers(0, len(places) - 1))]
        container[key] = copy.deepcopy(data.draw(JUNK))
    outcome = provider.ask(dialect, stream(events))
    assert isinstance(outcome, Reply | Failure)
    assert "\\x00" not in repr(outcome) and "\\ud800" not in repr(outcome)
