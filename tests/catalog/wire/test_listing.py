from datetime import date

import pytest

from catalog.common.resumable import run
from catalog.wire.listing import MOST_PAGES, list_models
from catalog.wire.vocabulary import ListedModel
from tests.catalog.wire.loopback import DIALECTS, HANG_UP, KEY, Answer, plain

RETIRES = date(2027, 3, 1)


def listed(provider, dialect, *pages):
    provider.play(*(page if isinstance(page, Answer) else plain(page) for page in pages))
    return run(list_models(provider.connection(dialect)))


@pytest.mark.parametrize(
    ("dialect", "pages", "first", "second_path"),
    [
        (
            "anthropic",
            [
                {
                    "data": [{"id": "a", "max_input_tokens": 9, "retires_at": "2027-03-01T00:00:00Z"}],
                    "has_more": True,
                    "last_id": "a",
                },
                {
                    "data": [{"id": "b"}, {"id": "c", "lifecycle": "retired"}],
                    "has_more": False,
                    "last_id": "c",
                },
            ],
            ListedModel("a", 9, RETIRES),
            "/v1/models?limit=1000&after_id=a",
        ),
        (
            "gemini",
            [
                {"models": [{"name": "models/a", "inputTokenLimit": 9}], "nextPageToken": "t"},
                {"models": [{"name": "models/b"}]},
            ],
            ListedModel("a", 9),
            "/v1/models?pageSize=1000&pageToken=t",
        ),
        (
            "openrouter",
            [
                {
                    "data": [{"id": "a", "name": "A", "context_length": 9, "expiration_date": "2027-03-01"}],
                    "links": {"next": "/elsewhere?offset=1&limit=1"},
                },
                {"data": [{"id": "b"}], "links": {"next": None}},
            ],
            ListedModel("a", 9, RETIRES),
            "/api/v1/models?offset=1&limit=1",
        ),
    ],
)
def test_pages_are_followed(provider, dialect, pages, first, second_path):
    assert listed(provider, dialect, *pages) == (first, ListedModel("b"))
    assert provider.received[1].path == second_path


@pytest.mark.parametrize("dialect", ["openai", "xai", "perplexity", "chat"])
def test_one_page_with_odd_entries(provider, dialect):
    entries = [
        {"id": "a", "shutdown_date": "2027-03-01"},
        {"id": "b\x00", "shutdown_date": "soon", "max_model_len": -1},
        {},
    ]
    assert listed(provider, dialect, {"data": entries}) == (ListedModel("a", None, RETIRES), ListedModel("b"))
    assert [received.path for received in provider.received] == ["/v1/models"]


@pytest.mark.parametrize(
    ("entry", "more", "size"),
    [
        ({"max_model_len": 4096}, {}, 4096),
        ({"owned_by": "llamacpp", "meta": {"n_ctx": 4096, "n_ctx_train": 99999}}, {}, 4096),
        ({"owned_by": "llamacpp"}, {"/props": {"default_generation_settings": {"n_ctx": 4096}}}, 4096),
        ({"owned_by": "llamacpp", "meta": {"n_ctx_train": 99999}}, {"/props": plain({}, 404)}, None),
    ],
)
def test_a_local_server_reports_the_context_in_force(provider, entry, more, size):
    assert listed(provider, "chat", {"data": [{"id": "a", **entry}]}, *more.values()) == (
        ListedModel("a", size),
    )
    assert [received.path for received in provider.received[1:]] == list(more)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_bad_key_is_an_account_failure(provider, dialect):
    failure = listed(provider, dialect, plain({"error": {"message": f"Bad: {KEY}"}}, 401))
    assert (failure.kind, failure.message) == ("account", "HTTP 401: Bad: [redacted]")


@pytest.mark.parametrize(
    "page", [plain(b"<html>"), {}, [], {"data": "x"}, {"data": [1]}, {"error": "x"}, Answer([b"{", HANG_UP])]
)
def test_a_garbled_list_is_a_failure_and_not_an_empty_catalog(provider, page):
    assert listed(provider, "openai", page).kind == "transient"


def test_endless_paging_stops(provider):
    page = {"data": [], "has_more": True, "last_id": "a"}
    assert listed(provider, "anthropic", *[page] * (MOST_PAGES + 1)).kind == "transient"
    assert len(provider.received) == MOST_PAGES
