"""Our calls to each cloud, beside those that its maker's SDK sends to the same server."""

import re
import sys
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import anthropic
import openai
import pytest
import time_machine
from anthropic._cloud_clients.aws._auth import get_auth_headers
from google import genai
from google.oauth2.service_account import Credentials

from catalog.common.resumable import run
from catalog.wire.client import call, embed
from catalog.wire.clouds import CLOUDS, vertex
from catalog.wire.fit import fit
from catalog.wire.vocabulary import EmbeddingRequest, Engine, Picture, Tool, UserTurn
from tests.catalog.wire import clouds
from tests.catalog.wire.clouds import ACCESS_KEY, AZURE_KEY, BEDROCK_API_KEY, address, chunk, event_stream
from tests.catalog.wire.loopback import HANG_UP, Answer, plain, question
from tests.catalog.wire.scripts import says, text_events

NOON = datetime(2026, 12, 1, 12, tzinfo=UTC)
ASKED = question(tools=(Tool("look", "Looks it up.", {"type": "object", "properties": {}}),))
DIALECTS = {"azure": "openai", "bedrock": "anthropic", "vertex": "gemini"}
ARN = "arn:aws:bedrock:sa-east-1:123456789012:application-inference-profile/a1b2"


@pytest.fixture(autouse=True)
def _one_moment(provider):
    """Signatures hold the time."""
    provider.token_requests, provider.token_answer = [], None
    vertex._credentials.cache_clear()
    with time_machine.travel(NOON, tick=False):
        yield


def ask(server, cloud, answer, dialect=None, key=None, model="model-1", request=ASKED):
    server.play(answer)
    account = clouds.connection(server, cloud, dialect or DIALECTS[cloud], key)
    return run(call(account, Engine(model), request, server.events.append))


def both_ways(server, cloud, dialect, model, through_the_sdk, key=None):
    """Our request and the SDK's, which is given what we send to the vendor itself. Both read one reply."""
    server.play(says(dialect, "Direct."))
    run(call(server.connection(dialect), Engine(model), ASKED, server.events.append))
    fields, answer = server.sent, clouds.answer(cloud, dialect, "Olá, ", "mundo.")
    reply = ask(server, cloud, answer, dialect, key, model)
    server.answers.append(answer)
    assert reply.turn.text == through_the_sdk(fields) == "Olá, mundo."
    assert reply.bill.usages[0].output > 0
    ours, theirs = server.received
    assert (ours.path, ours.body) == (theirs.path, theirs.body)
    for name in ("Host", "Content-Type", "api-key", "x-api-key", "x-goog-api-key", "X-Amz-Security-Token"):
        assert ours.headers[name] == theirs.headers[name]
    return ours, theirs


def claude_through(client):
    def text(fields):
        return "".join(
            e.delta.text for e in client.messages.create(**fields) if e.type == "content_block_delta"
        )

    return text


def google_credentials(server):
    info = clouds.service_account(server)
    return Credentials.from_service_account_info(info, scopes=[vertex.SCOPE])


def test_azure_is_called_as_openais_sdk_calls_it(provider):
    sdk = openai.AzureOpenAI(base_url=f"{address(provider)}/openai/v1", api_key=AZURE_KEY, api_version="v1")

    def text(fields):
        return "".join(
            e.delta for e in sdk.responses.create(**fields) if e.type.endswith("output_text.delta")
        )

    ours, theirs = both_ways(provider, "azure", "openai", "our-deployment", text)
    assert (ours.headers["api-key"], ours.headers["Authorization"]) == (AZURE_KEY, None)
    assert theirs.body["model"] == "our-deployment"


@pytest.mark.parametrize("ending", ["", "/openai", "/openai/v1"])
def test_azure_embeds_at_any_form_of_its_address(provider, ending):
    provider.play(plain({"data": [{"embedding": [3, 4]}], "usage": {"prompt_tokens": 1}}))
    account = replace(clouds.connection(provider, "azure", "openai"), base_url=address(provider) + ending)
    assert run(embed(account, Engine("small"), EmbeddingRequest(("Paris",), 2))).vectors == ([0.6, 0.8],)
    assert provider.received[0].path == "/openai/v1/embeddings?api-version=v1"


@pytest.mark.parametrize(("model", "parts"), [("global.anthropic.claude-fable-5-1-v1:0", 2), (ARN, 3)])
def test_bedrock_is_called_and_signed_as_anthropics_sdk_does(provider, model, parts):
    names = ("aws_access_key", "aws_secret_key", "aws_session_token")
    keys = dict.fromkeys(names) | dict(zip(names, ACCESS_KEY[:parts], strict=False))
    sdk = anthropic.AnthropicBedrock(base_url=address(provider), aws_region="sa-east-1", **keys)
    key = ":".join(ACCESS_KEY[:parts])
    # Each signs its own headers and its own spacing of the JSON. So the SDK's signer is given what arrived.
    for sent in both_ways(provider, "bedrock", "anthropic", model, claude_through(sdk), key):
        signed = re.search("SignedHeaders=([^,]+)", sent.headers["Authorization"])[1].split(";")
        expected = get_auth_headers(
            method="POST",
            url=address(provider) + sent.path,
            headers={name: sent.headers[name] for name in signed},
            data=sent.content,
            region="sa-east-1",
            profile=None,
            service_name="bedrock",
            **keys,
        )
        assert sent.headers["Authorization"] == expected["Authorization"]
        assert sent.headers["Accept"] == "application/json"


def test_a_bedrock_api_key_goes_as_anthropics_sdk_sends_it(provider):
    sdk = anthropic.AnthropicBedrock(
        base_url=address(provider), aws_region="sa-east-1", api_key=BEDROCK_API_KEY
    )
    ours, theirs = both_ways(provider, "bedrock", "anthropic", "claude", claude_through(sdk), BEDROCK_API_KEY)
    assert ours.headers["Authorization"] == theirs.headers["Authorization"] == f"Bearer {BEDROCK_API_KEY}"


def test_claude_on_vertex_is_called_and_signed_as_anthropics_sdk_does(provider):
    sdk = anthropic.AnthropicVertex(
        base_url=f"{address(provider)}/v1",
        project_id="acme-prod",
        region="europe-west1",
        credentials=google_credentials(provider),
    )
    ours, theirs = both_ways(provider, "vertex", "anthropic", "claude-haiku-5-5@default", claude_through(sdk))
    assert ours.headers["Authorization"] == theirs.headers["Authorization"]
    our_grant, their_grant = provider.token_requests
    assert our_grant == their_grant


def test_gemini_on_vertex_is_called_and_signed_as_googles_sdk_does(provider):
    sdk = genai.Client(
        vertexai=True,
        project="acme-prod",
        location="europe-west1",
        credentials=google_credentials(provider),
        http_options={"base_url": address(provider)},
    )

    def text(fields):
        return "".join(
            e.delta.text for e in sdk.interactions.create(**fields) if e.event_type == "step.delta"
        )

    ours, theirs = both_ways(provider, "vertex", "gemini", "gemini-3.8-flash", text)
    assert ours.headers["Authorization"] == theirs.headers["Authorization"]


@pytest.mark.parametrize("region", ["global", "eu", "us-east5"])
def test_a_region_has_the_address_that_the_sdk_gives_it(region):
    """No call is made."""
    at_vertex = anthropic.AnthropicVertex(region=region, project_id="p", access_token="t").base_url
    at_bedrock = anthropic.AnthropicBedrock(aws_region=region, api_key="k").base_url
    assert [CLOUDS[name].address(region) for name in ("vertex", "bedrock")] == [
        f"https://{url.host}" for url in (at_vertex, at_bedrock)
    ]


def test_a_vertex_token_is_kept_and_renewed_in_time(provider):
    def token_after(minutes):
        with time_machine.travel(NOON + timedelta(minutes=minutes), tick=False):
            ask(provider, "vertex", says("gemini", "Yes."))
        (sent,) = provider.received
        return sent.headers["Authorization"].removeprefix("Bearer ")

    first, kept, renewed = map(token_after, (0, 50, 59))
    assert (kept, renewed == first, len(provider.token_requests)) == (first, False, 2)


@pytest.mark.parametrize(
    ("answer", "kind", "words"),
    [
        (plain({"error": "invalid_grant", "error_description": "Bad JWT."}, 400), "account", "Bad JWT."),
        (plain({}, 503), "transient", "HTTP 503"),
        (plain({}, 307, {"Location": "/elsewhere"}), "transient", "HTTP 307"),
        (plain(b"<html>"), "transient", "holds no token"),
        (plain({}), "transient", "holds no token"),
        (Answer([HANG_UP], None), "transient", "could not be reached"),
    ],
)
def test_without_a_token_nothing_is_sent_or_paid(provider, answer, kind, words):
    provider.token_answer = answer
    failure = ask(provider, "vertex", says("gemini", "Yes."))
    assert (failure.kind, failure.surely_free, words in failure.message) == (kind, True, True)
    assert (provider.received, len(provider.token_requests)) == ([], 1)


def azure(status, code, message="No."):
    return "azure", plain({"error": {"code": code, "message": message}}, status)


def aws(status, code, message="No.", field="message"):
    return "bedrock", plain({field: message}, status, {"x-amzn-ErrorType": f"{code}:http://internal/"})


def google(status, code, reason=""):
    error = {"code": status, "status": code, "message": "No.", "details": [{"reason": reason}]}
    return "vertex", plain([{"error": error}], status)


FAULTS = {
    "account": [
        azure(401, "401", "Access denied due to invalid subscription key or wrong API endpoint."),
        azure(403, "AuthenticationTypeDisabled"),
        azure(403, "403", "Access denied due to Virtual Network/Firewall rules."),
        aws(403, "ExpiredTokenException"),
        aws(403, "UnrecognizedClientException"),
        aws(403, "InvalidSignatureException"),
        aws(403, "AccessDeniedException", "Bearer Token has expired", "Message"),
        google(401, "UNAUTHENTICATED", "ACCESS_TOKEN_EXPIRED"),
        google(403, "PERMISSION_DENIED", "IAM_PERMISSION_DENIED"),
        google(403, "PERMISSION_DENIED", "BILLING_DISABLED"),
    ],
    "transient": [
        azure(429, "429"),
        aws(429, "ThrottlingException"),
        aws(400, "ServiceQuotaExceededException"),
        aws(424, "ModelErrorException"),
        google(429, "RESOURCE_EXHAUSTED"),
    ],
    "lacks_model": [
        azure(404, "DeploymentNotFound"),
        aws(403, "AccessDeniedException", "You don't have access to the model with the specified model ID."),
        aws(400, "ValidationException", "The provided model identifier is invalid."),
        google(404, "NOT_FOUND"),
        google(400, "FAILED_PRECONDITION"),
    ],
    "prompt_too_long": [aws(400, "ValidationException", "Input is too long for requested model.")],
    "request": [
        aws(400, "ValidationException"),
        azure(400, "invalid_value"),
        google(400, "INVALID_ARGUMENT"),
    ],
    "refused": [
        azure(400, "content_filter"),
        aws(400, "ValidationException", "Output blocked by content filtering policy"),
    ],
}


@pytest.mark.parametrize("expected", FAULTS)
def test_a_clouds_own_errors_have_their_kind_and_cost_nothing(provider, expected):
    def kind(result):
        marks = (name for name in ("lacks_model", "prompt_too_long") if getattr(result, name, False))
        return next(marks, getattr(result, "kind", None) or result.stop), result.surely_free

    assert [kind(ask(provider, *fault)) for fault in FAULTS[expected]] == [(expected, True)] * len(
        FAULTS[expected]
    )


def test_a_prompt_that_an_error_quotes_cannot_fail_a_cloud_account(provider):
    echo = aws(400, "ValidationException", "Malformed input: the token has expired")
    assert ask(provider, *echo, request=question(instructions="the token has expired")).kind == "request"


def test_a_broken_event_stream_is_a_failure_of_unknown_cost(provider):
    *begun, last = map(chunk, text_events("anthropic", "Half")[:3])
    endings = {
        "Slow down.": clouds.exception("throttlingException", "Slow down."),
        "damaged": last[:-1] + bytes([last[-1] ^ 1]),
        "before its final event": last[:-9],
    }
    for words, ending in endings.items():
        failure = ask(provider, "bedrock", event_stream(*begun, ending))
        assert (failure.kind, failure.surely_free, words in failure.message) == ("transient", False, True)


@pytest.mark.parametrize("cloud", ["bedrock", "vertex"])
def test_no_part_of_a_credential_or_of_what_it_signed_comes_back(provider, cloud):
    account = clouds.service_account(provider)
    parts = [account["private_key"].splitlines()[5], account["private_key_id"], account["client_email"]]
    parts = ACCESS_KEY if cloud == "bedrock" else parts
    reply = ask(provider, cloud, clouds.answer(cloud, DIALECTS[cloud], " ".join(parts)))
    assert reply.turn.text == "".join(provider.deltas) == "[redacted] [redacted] [redacted]"
    signed = provider.received[0].headers["Authorization"]
    message = ask(provider, cloud, plain({"message": f"Bad: {signed} {parts[1][:12]}"}, 401)).message
    assert [each for each in (signed[-20:], signed[30:50], parts[1][:12]) if each in message] == []


@pytest.mark.parametrize(
    ("cloud", "module", "package"),
    [("bedrock", "botocore", "botocore"), ("vertex", "google.auth", "google-auth")],
)
def test_a_missing_library_is_named(provider, monkeypatch, cloud, module, package):
    monkeypatch.setitem(sys.modules, module, None)
    failure = ask(provider, cloud, plain({}))
    assert (failure.kind, failure.message.endswith(f"pip install {package}")) == ("account", True)


@pytest.mark.parametrize(("cloud", "key"), [("bedrock", ACCESS_KEY[0]), ("bedrock", "a:b"), ("vertex", "{}")])
def test_a_key_that_cannot_sign_sends_nothing(provider, cloud, key):
    failure = ask(provider, cloud, plain({}), key=key)
    assert (failure.kind, failure.message.startswith("The key must be"), provider.received) == (
        "account",
        True,
        [],
    )


def test_claude_at_a_cloud_is_given_no_address_of_a_picture():
    request = question(turns=(UserTurn("This?", parts=(Picture(url="https://example.com/a.png"),)),))
    engines = (Engine("m", sees_pictures=True, cloud=cloud) for cloud in (None, "bedrock", "vertex"))
    assert [fit("anthropic", each, request).refused for each in engines] == [(), *[("picture_url",)] * 2]
