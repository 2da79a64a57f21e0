import os
from decimal import Decimal

import httpx
import numpy as np
import openai
import pytest

from finops.ceilings.setting import set_ceiling
from finops.models import Entry, Hold, Tenant
from geo_site.demo.providers import Fault
from tests.support.calls import ledger_total
from tests.support.providers import set_up
from tests.support.web_server import web_server

PATH, SMALL, GEMINI = "/v1/embeddings", "text-embedding-3-small", "gemini-embedding-001"
TEXTS = ["the tide is high", "preço do café"]


@pytest.fixture
def over_sockets(http):
    """The official client, with its default settings."""
    key = http.headers["Authorization"].split()[1]
    with web_server() as url, openai.OpenAI(base_url=f"{url}/v1", api_key=key) as client:
        yield client


def rows(reply):
    return [each.embedding for each in reply.data]


@pytest.mark.parametrize(
    ("model", "provider"),
    [
        (SMALL, "openai"),
        (f"openai/{SMALL}", "openrouter"),
        (GEMINI, "google"),
        ("pplx-embed-v1-4b", "perplexity"),
    ],
)
def test_each_vendor_embeds_and_the_ledger_has_the_bill(over_sockets, simulator, model, provider):
    set_up(simulator, provider)
    create = over_sockets.embeddings.with_raw_response.create
    raw = create(model=model, input=TEXTS, user="cust-7", extra_headers={"X-Geo-Job-Code": "J1"})
    reply, entry = raw.parse(), Entry.objects.get()
    assert 0 < Decimal(raw.headers["X-Geo-Cost-Usd"]) == entry.amount == simulator.bill() <= entry.held
    assert (entry.purpose, entry.end_user, entry.job_code) == ("embedding", "cust-7", "J1")
    assert (reply.usage.prompt_tokens, reply.model) == (entry.input_tokens, entry.model)
    for word in ("taskType", "input_type", "imension", "cust-7"):
        assert word not in str(simulator.calls[0].body)
    # Perplexity's are whole numbers up to 127, and the simulated others have length 1.
    assert np.linalg.norm(rows(reply)[0]) == pytest.approx(127 if provider == "perplexity" else 1, rel=0.01)

    floats = create(model=model, input=TEXTS[1], encoding_format="float").parse()
    assert np.allclose(rows(floats), rows(reply)[1:])
    assert len(rows(create(model=model, input="tide", dimensions=128).parse())[0]) == 128
    assert ledger_total() == simulator.bill()


@pytest.mark.parametrize(
    "given", [[9, 70_000, 4], [[9, 4], [70_000]], [f"w{n} " * (n % 7 + 1) for n in range(230)]]
)
def test_token_ids_and_long_lists_get_the_vectors_of_a_direct_call(client, providers, given):
    asked = {"model": SMALL, "input": given, "dimensions": 32, "encoding_format": "float"}
    through = client.embeddings.create(**asked)
    assert ledger_total() == providers.bill() and all(e.amount <= e.held for e in Entry.objects.all())
    direct = httpx.post(
        f"{os.environ['OPENAI_BASE_URL']}/embeddings",
        json=asked | {"input": [given] if isinstance(given[0], int) else given},
        headers={"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"},
    ).json()
    assert rows(through) == [each["embedding"] for each in direct["data"]]
    assert through.usage.total_tokens == direct["usage"]["total_tokens"]


@pytest.mark.parametrize(
    ("fields", "status", "param", "cause"),
    [
        ({"input": []}, 400, "input", "empty"),
        ({"input": ["a", ""]}, 400, "input[1]", "empty"),
        ({"input": ["a", [1]]}, 400, "input", "token ids"),
        ({"input": [[True], [-1]]}, 400, "input", "token ids"),
        ({"input": None}, 400, "input", "required"),
        ({"input": ["a"] * 2049}, 400, "input", "2048"),
        ({"input": [[1], [1] * 8193]}, 400, "input[1]", "8192"),
        ({"input": ["a"] * 150 + ["word " * 9000]}, 400, "input", "8192"),
        ({"input": [1], "model": GEMINI}, 400, "input", "check_embedding_ctx_length"),
        ({"input": [1], "model": "local-multilingual"}, 400, "input", "check_embedding_ctx_length"),
        ({"dimensions": 1537}, 400, "dimensions", "1536"),
        ({"dimensions": 8, "model": "local-multilingual"}, 400, "dimensions", "384"),
        ({"truncate": True}, 400, "truncate", "not support"),
        ({"model": "gpt-5.5"}, 400, "model", SMALL),
        ({"model": "auto"}, 400, "model", SMALL),
        ({"model": "text-embeding-3-small"}, 404, "model", SMALL),
        ({"model": "local-multilingual"}, 503, None, "GEO_SEARCH_MODELS"),
    ],
)
def test_what_cannot_be_embedded_is_refused_with_the_cause_at_no_cost(
    http, providers, fields, status, param, cause
):
    reply = http.post(PATH, json={"model": SMALL, "input": "tide"} | fields)
    error = reply.json()["error"]
    assert (reply.status_code, error["param"]) == (status, param) and cause in error["message"]
    assert providers.bill() == ledger_total() == 0 and not Hold.objects.exists()


def test_a_text_that_the_provider_cut_is_an_error(client, providers):
    fits, too_long = "word " * 1000, "word " * 2000
    alone = [rows(client.embeddings.create(model=GEMINI, input=text))[0] for text in ("a", fits, "b")]
    assert rows(client.embeddings.create(model=GEMINI, input=["a", fits, "b"])) == alone
    before = len(providers.calls)
    with pytest.raises(openai.BadRequestError) as caught:
        client.embeddings.create(model=GEMINI, input=["a", fits, too_long])
    assert (caught.value.param, caught.value.code) == ("input[2]", "context_length_exceeded")
    assert len(providers.calls) == before + 1 and ledger_total() == providers.bill()


def test_it_falls_back_only_to_the_same_model(client, providers):
    set_up(providers, "openai", "openrouter", "google")
    providers.fail("openai", Fault.EMPTY, times=1)
    with pytest.raises(openai.InternalServerError, match="cannot be used"):
        client.embeddings.create(model=SMALL, input=TEXTS)
    providers.fail("openai", Fault.NO_CREDIT)
    assert client.embeddings.create(model=SMALL, input=TEXTS).model == SMALL
    providers.fail("openrouter", Fault.NO_CREDIT)
    with pytest.raises(openai.InternalServerError):
        client.embeddings.create(model=SMALL, input=TEXTS)
    assert {call.provider for call in providers.calls} == {"openai", "openrouter"}
    assert ledger_total() == providers.bill()


@pytest.mark.parametrize("texts", [["word " * 6000] * 3, ["word " * 20] * 1000])
def test_a_request_past_a_ceiling_pays_for_none_of_its_batches(http, providers, texts):
    set_ceiling("tenant:default", Decimal("0.0004"))
    reply = http.post(PATH, json={"model": SMALL, "input": texts})
    assert (reply.status_code, providers.calls) == (402, []) and "tenant:default" in reply.text


def test_the_list_and_the_call_keep_to_the_tenants_bars(client, providers):
    Tenant.objects.update(barred_vendors=["openai"])
    listed = {model.id for model in client.models.list()}
    assert listed & {SMALL, GEMINI, "local-multilingual"} == {GEMINI}
    assert client.models.retrieve(f"gemini/{GEMINI}").owned_by == "google"
    with pytest.raises(openai.PermissionDeniedError):
        client.embeddings.create(model=SMALL, input=TEXTS)
    assert providers.calls == []


@pytest.mark.parametrize("model", [SMALL, "local-multilingual"])
def test_a_chat_with_an_embedding_model_is_sent_to_the_right_address(client, model):
    with pytest.raises(openai.BadRequestError, match=PATH):
        client.chat.completions.create(model=model, messages=[{"role": "user", "content": "Hello"}])
