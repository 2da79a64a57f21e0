"""Calls to a server that the team runs itself, which decides the model and the size of its context."""

import os
import time
from collections.abc import Callable
from dataclasses import replace
from http import HTTPStatus

from django.db import connection as database
from django.utils.translation import gettext as _

from catalog.common.resumable import Resumable, run
from catalog.specs import ProviderSpec
from catalog.wire import listing, ollama
from catalog.wire.fit import as_told
from catalog.wire.listing import list_models
from catalog.wire.vocabulary import Connection, Engine, Failure, ListedModel, Reply, Request

Send = Callable[[Connection, Engine, Request], Resumable[Reply | Failure]]
Listing = tuple[ListedModel, ...] | Failure

# By base URL. A hosted service is asked once whether it is Ollama, not before each call.
_is_ollama: dict[str, bool] = {}
_doubted_until: dict[str, float] = {}
# By base URL and model: when its server was asked whether it sees pictures, and the answer.
_sight: dict[tuple[str, str], tuple[float, bool | None]] = {}
SIGHT_IS_KEPT_SECONDS = 30
# For a question that blocks its thread, of which the gateway has few.
BRIEF_SECONDS = 2
DOUBT_SECONDS = 10


def is_self_hosted(provider: ProviderSpec, connection: Connection) -> Resumable[bool]:
    """Whether this is the `local` provider, or an Ollama that an operator added under another name."""
    if provider.is_local or provider.dialect != "chat":
        return provider.is_local
    if connection.base_url not in _is_ollama:
        listed = yield from list_models(connection)
        if (yield from _answers_as_ollama(connection, listed)):
            _is_ollama[connection.base_url] = True
        elif _rules_ollama_out(listed):
            _is_ollama[connection.base_url] = False
    return _is_ollama.get(connection.base_url, False)


def is_surely_self_hosted(provider: ProviderSpec, connection: Connection) -> bool:
    """It blocks, so a server that is slow to say counts as hosted, and is left alone for a while."""
    url = connection.base_url
    if not provider.is_local and url not in _is_ollama and time.monotonic() < _doubted_until.get(url, 0):
        return False
    if not (answer := run(is_self_hosted(provider, _brief(connection)))):
        _doubted_until[url] = time.monotonic() + DOUBT_SECONDS
    return answer


def _brief(connection: Connection) -> Connection:
    return replace(connection, connect_seconds=BRIEF_SECONDS, silence_seconds=BRIEF_SECONDS)


def _answers_as_ollama(connection: Connection, listed: Listing) -> Resumable[bool]:
    """With no names to go by, the server is asked all the same."""
    return ollama.is_ollama(connection, () if isinstance(listed, Failure) else listed)


def _rules_ollama_out(listed: Listing) -> bool:
    if isinstance(listed, Failure):
        return listed.status == HTTPStatus.NOT_IMPLEMENTED or (
            listed.kind == "request" and not listed.hung_up
        )
    return any(":" not in model.api_id for model in listed)


def served_model(
    connection: Connection, api_id: str = ""
) -> Resumable[tuple[Connection, ListedModel] | Failure]:
    """The model to ask for, with its context if the server tells it, and the connection to ask over."""
    wanted = wanted_model(api_id)
    listed = yield from list_models(connection)
    if isinstance(listed, Failure):
        if not wanted:
            return listed
        listed = ()  # A server need not list its models if we know which one to ask for.
    if (yield from _answers_as_ollama(connection, listed)):
        if name := wanted or (yield from ollama.default_model(connection)):
            model = yield from ollama.loaded(connection, name)
            return model if isinstance(model, Failure) else (replace(connection, is_ollama=True), model)
    elif wanted:
        return connection, next((model for model in listed if model.api_id == wanted), ListedModel(wanted))
    elif listed:
        return connection, listed[0]
    message = _("The local server lists no model. Load one, or set LOCAL_MODEL.")
    return Failure("request", message, surely_free=True)


def sees_pictures(connection: Connection, api_id: str) -> bool | None:
    """What Ollama or llama-server says of its model. None where the server does not say."""
    key = connection.base_url, wanted_model(api_id)
    asked_at, answer = _sight.get(key, (None, None))
    # Inside a transaction an old answer must do, since other writers would wait for a new one.
    if asked_at is None or (
        time.monotonic() - asked_at > SIGHT_IS_KEPT_SECONDS and not database.in_atomic_block
    ):
        told = run(_ask_about_sight(_brief(connection), key[1]))
        answer = answer if told is None else told
        _sight[key] = time.monotonic(), answer
    return answer


def _ask_about_sight(connection: Connection, wanted: str) -> Resumable[bool | None]:
    listed = yield from list_models(connection)
    if isinstance(listed, Failure) and listed.kind != "request":
        return None
    if (yield from _answers_as_ollama(connection, listed)):
        return (
            yield from ollama.sees_pictures(
                connection, wanted or (yield from ollama.default_model(connection))
            )
        )
    return (yield from listing.sees_pictures(connection))


def wanted_model(api_id: str) -> str:
    return api_id or os.environ.get("LOCAL_MODEL", "").strip()


def call(
    send: Send, connection: Connection, engine: Engine, request: Request, prompt_tokens: int
) -> Resumable[Reply | Failure]:
    """Sends a request to the served model. One that its context cannot hold whole is a failure."""
    served = yield from served_model(connection, engine.api_id)
    if isinstance(served, Failure):
        return served
    if request.media:
        engine = as_told(engine, sees_pictures(connection, engine.api_id))
    connection, model = served
    engine = replace(engine, api_id=model.api_id)
    if connection.is_ollama:
        engine = replace(engine, takes_forced_tool=False, reads_pdfs=False)  # Its API has neither.
        result = yield from send(connection, engine, request)
        return _naming_the_context(result, model, request.max_output_tokens)
    # Some servers refuse a cap that their context cannot hold. The count is rough, hence the margin.
    room = (model.context_tokens or 0) - prompt_tokens * 3 // 2
    if 0 < room < request.max_output_tokens:
        request = replace(request, max_output_tokens=room)
    return (yield from send(connection, engine, request))


def _naming_the_context(result: Reply | Failure, model: ListedModel, cap: int) -> Reply | Failure:
    if isinstance(result, Failure):
        if not result.prompt_too_long:
            return result
        failure = result
    else:
        prompt = sum(usage.prompt for usage in result.bill.usages)
        output = sum(usage.output for usage in result.bill.usages)
        # An older Ollama cuts and shifts whatever it is told, which shows only in its counts.
        overflowed = model.context_tokens and prompt + output > model.context_tokens + 1
        was_cut = prompt == model.context_tokens or (result.stop == "truncated" and output < cap)
        if not (overflowed or was_cut):
            return result
        failure = Failure("request", "", prompt_too_long=True, bill=result.bill)
    message = _(
        "The prompt and its answer do not fit in the %(tokens)s tokens of context that Ollama gives "
        "%(model)s. Restart Ollama with a larger OLLAMA_CONTEXT_LENGTH, or send less."
    )
    return replace(failure, message=message % {"tokens": model.context_tokens or "?", "model": model.api_id})
