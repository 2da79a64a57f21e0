"""What is held for pictures, PDFs and embeddings, against the simulated providers' own bills."""

from dataclasses import replace

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from catalog import media
from catalog.wire.fit import fit
from catalog.wire.vocabulary import EmbeddingRequest, Request, UserTurn
from finops.metering.quotes import Quote, Shape
from geo_site.demo.providers import Answer
from routing.policy.defaults import default_policy
from tests.support.calls import metered_call, order
from tests.support.media import pdf_bytes, picture_bytes
from tests.support.providers import set_up

POLICY = default_policy()
TARGETS = {target.key: target for model in POLICY.models for target in POLICY.targets_of(model)}
SEEING = [
    *("haiku-5.5@anthropic", "sonnet-5.5@openrouter", "gpt-6.1-sol@openai", "gpt-5.5@openrouter"),
    *("gemini-3.8-flash@google", "gemini-3.1-pro@openrouter", "grok-4.20-non-reasoning@xai"),
]
SIDES = st.integers(1, 60) | st.integers(1, 3000)
PICTURES = st.builds(
    lambda width, height, detail: media.from_bytes(picture_bytes(width, height), "it", detail),
    SIDES,
    SIDES,
    st.sampled_from(["low", "high", "original"]),
)
PDFS = st.builds(
    lambda pages, words: media.from_bytes(pdf_bytes(pages, "tide " * words), "it"),
    st.integers(1, 3),
    st.sampled_from([0, 400]),
)
LINKED = media.from_url("https://example.com/a.png", "it")
FEW = settings(max_examples=8, deadline=None, suppress_health_check=list(HealthCheck))


@pytest.fixture
def providers(simulator, database):
    set_up(simulator, "anthropic", "openai", "google", "perplexity", "xai", "openrouter")
    simulator.author = lambda prompt: Answer("Hi", output_tokens=16)
    return simulator


def billed_within_the_hold(providers, target, request):
    held = []
    settled = metered_call(replace(order(cap=16), target=target, request=request), on_held=held.append)
    call, quote = providers.calls[-1], Quote(target, Shape.of(request, typical_output=16, lowest_cap=16))
    assert (call.rejection, held[0].hold.is_bounded) == ("", True)
    assert settled.cost == call.billed <= held[0].hold.held
    assert call.input_tokens <= quote.most_input
    return call, quote


@pytest.mark.parametrize("key", SEEING)
@FEW
@given(parts=st.lists(PICTURES | PDFS, min_size=1, max_size=3))
@example(parts=[LINKED, replace(LINKED, detail="original")])
@example(parts=[media.from_bytes(picture_bytes(8000, 3800), "it", "original")])
def test_no_picture_or_pdf_is_billed_past_its_hold(providers, key, parts):
    target, request = TARGETS[key], Request("", (UserTurn("", parts=tuple(parts)),), 16)
    if not fit(target.provider.dialect, target.engine, request).refused:
        billed_within_the_hold(providers, target, request)


@pytest.mark.parametrize("key", SEEING[:-1])
def test_the_estimate_is_near_the_bill(providers, key):
    parts = media.from_bytes(picture_bytes(1280, 720), "it"), media.from_bytes(pdf_bytes(2), "it")
    call, quote = billed_within_the_hold(
        providers, TARGETS[key], Request("", (UserTurn("", parts=parts),), 16)
    )
    assert quote.likely_input == pytest.approx(call.input_tokens, rel=0.15)


@pytest.mark.parametrize(("vendor", "api_id"), [("openai", "gpt-4o-mini"), ("acme", "eye-1")])
def test_with_no_published_rule_the_whole_context_is_held(vendor, api_id):
    known = TARGETS["gpt-5.5@openai"]
    model, endpoint = (
        known.model.model_copy(update={"vendor": vendor}),
        known.endpoint.model_copy(update={"api_id": api_id}),
    )
    quote = Quote(replace(known, model=model, endpoint=endpoint), Shape(10, 1, 1, 1, media=(LINKED,)))
    assert quote.most_input >= model.context_tokens > 100 * quote.likely_input


@pytest.mark.parametrize("key", [key for key, target in TARGETS.items() if target.model.dimensions])
@settings(FEW, max_examples=3)
@given(texts=st.lists(st.text("a é漢😀\n", max_size=300), min_size=1, max_size=5))
@example(texts=[""] * 100)
def test_no_embedding_is_billed_past_its_hold(providers, key, texts):
    billed_within_the_hold(providers, TARGETS[key], EmbeddingRequest(tuple(texts), 8))
