"""What every cloud's adapter provides, and the errors of signing a request."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from typing import Literal

from catalog.wire.http_messages import HttpRequest
from catalog.wire.vocabulary import Connection, Dialect, Json

ANTHROPIC_VERSION = "2026-10-21"

# `no_model`: this account cannot call this model, though it may call others.
Fault = Literal["transient", "account", "request", "no_model"]
# Sends a request that signing needs, and gives its status and body. It raises the errors below.
Ask = Callable[[HttpRequest], tuple[int, bytes]]


class UnusableKey(Exception):
    """Nothing can be signed with a key. The message says why, and quotes none of it."""


class CannotSignNow(Exception):
    """The cloud's token server is down, which says nothing of the key."""


class Cloud(ABC):
    title: str
    # Those that it speaks. The first is the one that its provider has in the catalog.
    dialects: tuple[Dialect, ...]
    # The module that it needs, and the package that has it.
    library: tuple[str, str] | None = None
    has_regions = False
    usual_region = ""
    # By its error codes, in lower case.
    faults: Mapping[str, Fault]
    # By its words, where one code covers several faults. They come before the codes.
    wordings: Mapping[str, Fault] = {}

    def address(self, region: str) -> str:
        """Its maker's address for a region. Empty where each account has its own."""
        return ""

    @abstractmethod
    def call(self, connection: Connection, path: str, body: Json) -> tuple[str, Json]:
        """The address and the body that stand for the dialect's own path and body."""

    @abstractmethod
    def sign(self, connection: Connection, request: HttpRequest, ask: Ask) -> None:
        """Add the headers that say whose call it is."""

    def checked(self, key: str) -> str:
        """What is kept of a key that was typed. Raises `UnusableKey`."""
        return key

    def secrets_in(self, key: str) -> list[str]:
        return []

    @property
    def missing_package(self) -> str:
        try:
            return "" if not self.library or find_spec(self.library[0]) else self.library[1]
        except ModuleNotFoundError:
            return self.library[1] if self.library else ""
