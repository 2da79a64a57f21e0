"""Asks a provider which models it serves. No tokens are spent."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import Any
from urllib.parse import parse_qsl

from catalog.common.resumable import Resumable
from catalog.wire import transport
from catalog.wire.documents import document_at
from catalog.wire.redaction import Redactor
from catalog.wire.shapes import Garbled, as_objects, dig, dig_text, unreadable
from catalog.wire.vocabulary import Connection, Dialect, Failure, ListedModel

MOST_PAGES = 50
LONGEST_SILENCE_SECONDS = 30

_FIRST_QUERY: dict[Dialect, dict[str, str]] = {"anthropic": {"limit": "1000"}, "gemini": {"pageSize": "1000"}}
# llama-server's `n_ctx_train` is absent on purpose: it is what the model could take, not what it is given.
_CONTEXT_PATHS = (
    ("max_input_tokens",),
    ("inputTokenLimit",),
    ("max_model_len",),
    ("context_length",),
    ("context_window",),
    ("meta", "n_ctx"),
)
_RETIREMENT_FIELDS = ("retires_at", "shutdown_date", "expiration_date")


class _Failed(Exception):
    def __init__(self, failure: Failure) -> None:
        self.failure = failure


def list_models(connection: Connection) -> Resumable[tuple[ListedModel, ...] | Failure]:
    redactor = Redactor(connection)
    connection = replace(connection, silence_seconds=min(connection.silence_seconds, LONGEST_SILENCE_SECONDS))
    try:
        entries = [
            entry for entry in (yield from _entries(connection)) if entry.get("lifecycle") != "retired"
        ]
    except _Failed as error:
        failure = error.failure
    except Garbled as error:
        failure = unreadable(error)
    else:
        in_force = (
            (yield from _contexts_in_force(connection, entries)) if connection.dialect == "chat" else {}
        )
        models = {
            api_id: ListedModel(
                redactor.text(api_id), _context(entry) or in_force.get(api_id), _retirement(entry)
            )
            for entry in entries
            if (api_id := dig_text(entry, "id") or dig_text(entry, "name").removeprefix("models/"))
        }
        return tuple(models.values())
    return replace(failure, message=redactor.message(failure.message), surely_free=True)


def sees_pictures(connection: Connection) -> Resumable[bool | None]:
    """Whether llama-server's model takes pictures. None from a server that does not say."""
    with suppress(_Failed):
        vision = dig((yield from _props(connection)), "modalities", "vision")
        return vision if isinstance(vision, bool) else None
    return None


def _props(connection: Connection) -> Resumable[dict[str, Any]]:
    return _get(connection, connection.base_url.strip().rstrip("/").removesuffix("/v1") + "/props")


def _entries(connection: Connection) -> Resumable[list[dict[str, Any]]]:
    url = transport.api_url(connection, "models")
    field = "models" if connection.dialect == "gemini" else "data"
    first = query = _FIRST_QUERY.get(connection.dialect, {})
    entries: list[dict[str, Any]] = []
    for _ in range(MOST_PAGES):
        page = yield from _get(connection, url, query)
        if field not in page and (page or connection.dialect != "gemini"):  # Google omits an empty list.
            raise Garbled("it is not a list of models")
        entries += as_objects(page.get(field))
        if not (cursor := _cursor(page)):
            return entries
        query = first | cursor
    raise Garbled(f"the list of models has more than {MOST_PAGES} pages")


def _cursor(page: dict[str, Any]) -> dict[str, str]:
    if page.get("has_more") and (last_id := dig_text(page, "last_id")):
        return {"after_id": last_id}
    if token := dig_text(page, "nextPageToken"):
        return {"pageToken": token}
    # Only the query of OpenRouter's link is used, so that no reply can send the key elsewhere.
    return dict(parse_qsl(dig_text(page, "links", "next").partition("?")[2]))


def _get(
    connection: Connection, url: str, query: Mapping[str, str] | None = None
) -> Resumable[dict[str, Any]]:
    page = yield from document_at(connection, url, query=query)
    if isinstance(page, Failure):
        raise _Failed(page)
    return page


def _contexts_in_force(
    connection: Connection, entries: list[dict[str, Any]]
) -> Resumable[dict[str, int | None]]:
    """llama-server tells the size that it runs with outside the OpenAI-compatible API."""
    owners = {dig_text(entry, "owned_by") for entry in entries if _context(entry) is None}
    with suppress(_Failed):
        if "llamacpp" in owners:
            size = _size(dig((yield from _props(connection)), "default_generation_settings", "n_ctx"))
            return {dig_text(entry, "id"): size for entry in entries}
    return {}


def _context(entry: Any) -> int | None:
    return next(filter(None, (_size(dig(entry, *path)) for path in _CONTEXT_PATHS)), None)


def _size(value: Any) -> int | None:
    return value if type(value) is int and 0 < value < 2**31 else None


def _retirement(entry: dict[str, Any]) -> date | None:
    for field in _RETIREMENT_FIELDS:
        with suppress(ValueError):
            return date.fromisoformat(dig_text(entry, field)[:10])
    return None
