"""The simulator's controls, and the routing of each request to its provider."""

from collections.abc import Callable
from decimal import Decimal
from typing import Self
from urllib.parse import parse_qsl, urlsplit

from . import embeddings
from .batch_store import BatchStore
from .batches import BATCH_APIS
from .books import Books, QueuedFault
from .calls import CallHandler
from .dialects import DIALECTS, Dialect
from .models import EMBEDDERS, default_listings
from .request import Rejection
from .samples.author import write_answer
from .server import HOST, Exchange, LoopbackServer
from .vocabulary import Author, Fault, Prompt, ReceivedCall

HOSTED_PROVIDERS = ("anthropic", "openai", "google", "perplexity", "xai", "openrouter")


class SimulatedProviders:
    """Every provider on one loopback server, each under its own path prefix."""

    def __init__(self, author: Author = write_answer, seconds_per_reply: float = 0, port: int = 0) -> None:
        self.author = self._first_author = author
        self.seconds_per_reply = self._first_pace = seconds_per_reply
        self.port = port
        self.keys = {provider: f"sk-simulated-{provider}-7Qx4Zk9Wm2Vt8Rb5" for provider in DIALECTS}
        # A model is served for as long as it is listed. Perplexity's effort levels always are.
        self.listed = default_listings()
        self._books = Books()
        self._server: LoopbackServer | None = None

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def start(self) -> Self:
        if self._server is None:
            self._server = LoopbackServer(self.port, self._answer)
            self.port = self._server.port
        return self

    def stop(self) -> None:
        if self._server is not None:
            self._server.stop()
            self._server = None

    def reset(self) -> None:
        """Back to the state at construction. Calls still in flight write to the old books."""
        self.author, self.seconds_per_reply = self._first_author, self._first_pace
        self.listed = default_listings()
        self._books = Books()

    def base_url(self, provider: str) -> str:
        if not self.port:
            raise RuntimeError("The simulated providers have no port until they are started.")
        return f"http://{HOST}:{self.port}/{provider}{_dialect(provider).base_path}"

    def environment(self, *providers: str) -> dict[str, str]:
        variables = {}
        for provider in providers or HOSTED_PROVIDERS:
            prefix = "GEMINI" if provider == "google" else provider.upper()
            variables[f"{prefix}_BASE_URL"] = self.base_url(provider)
            variables[f"{prefix}_API_KEY"] = self.keys[provider]
        return variables

    def fail(
        self, provider: str, fault: Fault, times: int | None = 1, when: Callable[[Prompt], bool] | None = None
    ) -> None:
        """Spoils the next `times` valid calls that `when` accepts, or with None all of them until healed."""
        if times is None or times > 0:
            self._books.queue_fault(_dialect(provider).provider, QueuedFault(Fault(fault), times, when))

    def heal(self, provider: str) -> None:
        self._books.clear_faults(_dialect(provider).provider)

    def age_caches(self, seconds: float) -> None:
        """Moves the prompt caches' clock on."""
        self._books.cache.skipped_seconds += seconds

    @property
    def calls(self) -> list[ReceivedCall]:
        """Paid calls in order of arrival, rejected ones included. Listings are not logged."""
        return self._books.calls

    @property
    def batches(self) -> BatchStore:
        return self._books.batches

    def on_charge(self, listener: Callable[[ReceivedCall], None]) -> None:
        """Tells `listener` of each call as it is billed, one at a time."""
        self._books.on_charge = listener

    def bill(self, provider: str | None = None) -> Decimal:
        return self._books.bill(provider and _dialect(provider).provider)

    def _answer(self, exchange: Exchange) -> None:
        url = urlsplit(exchange.path)
        provider, _, rest = url.path.removeprefix("/").partition("/")
        dialect, path = DIALECTS.get(provider), f"/{rest}"
        api, query = BATCH_APIS.get(provider), dict(parse_qsl(url.query))
        if dialect and exchange.command == "POST" and path in dialect.call_paths:
            self._handler(exchange, dialect).run()
        elif dialect and provider in EMBEDDERS and (route := embeddings.PATH.fullmatch(path)):
            key = self.keys[provider]
            embeddings.EmbeddingHandler(exchange, dialect, self._books, key, route["model"]).run()
        elif dialect and exchange.command == "GET" and path in dialect.listing_paths:
            self._list_models(exchange, dialect, path, query)
        elif not (dialect and api and api(self._handler(exchange, dialect), query).serves(path)):
            exchange.send_json(404, {"error": {"message": f"No route for {exchange.command} {url.path}"}})

    def _handler(self, exchange: Exchange, dialect: Dialect) -> CallHandler:
        key, listed = self.keys[dialect.provider], self.listed[dialect.provider]
        return CallHandler(exchange, dialect, self._books, key, listed, self.author, self.seconds_per_reply)

    def _list_models(self, exchange: Exchange, dialect: Dialect, path: str, query: dict[str, str]) -> None:
        try:
            dialect.authenticate(exchange.headers, self.keys[dialect.provider])
            try:
                listing = dialect.listing(list(self.listed[dialect.provider]), path, query)
            except ValueError as error:
                raise Rejection(f"Invalid paging parameter: {error}") from error
        except Rejection as rejection:
            refusal = dialect.error_for(rejection, exchange.headers, "")
            exchange.send_json(refusal.status, dialect.error_body(refusal), refusal.headers)
        else:
            exchange.send_json(200, listing)


def _dialect(provider: str) -> Dialect:
    if provider not in DIALECTS:
        raise ValueError(f"Unknown provider {provider!r}. Choose from {', '.join(DIALECTS)}.")
    return DIALECTS[provider]
