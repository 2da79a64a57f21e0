"""Asks an Ollama server about its models, through its own API. No tokens are generated."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from catalog.common.resumable import Resumable
from catalog.wire import transport
from catalog.wire.documents import document_at
from catalog.wire.redaction import Redactor
from catalog.wire.shapes import dig, dig_list, dig_text
from catalog.wire.vocabulary import Connection, Failure, Json, ListedModel


def is_ollama(connection: Connection, listed: Sequence[ListedModel]) -> Resumable[bool]:
    """Whether the server that lists these models is Ollama, which gives each name a tag after a colon."""
    if not all(":" in model.api_id for model in listed):
        return False
    return bool(dig_text((yield from _ask(connection, "version")), "version"))


def default_model(connection: Connection) -> Resumable[str]:
    """The newest model that is no embedder and does not run in Ollama's cloud."""
    for model in dig_list((yield from _ask(connection, "tags")), "models"):
        name = dig_text(model, "name")
        if not dig(model, "remote_host") and "embedding" not in (yield from _abilities(connection, name)):
            return name
    return ""


def loaded(connection: Connection, name: str) -> Resumable[ListedModel | Failure]:
    """Loads a model, since Ollama settles its context only then."""
    if isinstance(
        reply := (yield from _ask(connection, "generate", {"model": name, "stream": False})), Failure
    ):
        return replace(reply, message=Redactor(connection).message(reply.message), surely_free=True)
    spellings = (name.lower(), f"{name.lower()}:latest")
    running = dig_list((yield from _ask(connection, "ps")), "models")
    sizes = (dig(each, "context_length") for each in running if dig_text(each, "name").lower() in spellings)
    return ListedModel(name, next((size for size in sizes if type(size) is int and size > 0), None))


def sees_pictures(connection: Connection, name: str) -> Resumable[bool | None]:
    """None where this Ollama is too old to say."""
    abilities = yield from _abilities(connection, name)
    return "vision" in abilities if abilities else None


def _abilities(connection: Connection, name: str) -> Resumable[list[Any]]:
    return dig_list((yield from _ask(connection, "show", {"model": name})), "capabilities")


def _ask(connection: Connection, path: str, body: Json | None = None) -> Resumable[dict[str, Any] | Failure]:
    url = transport.api_url(replace(connection, is_ollama=True), path)
    return document_at(connection, url, json.dumps(body).encode() if body else None)
