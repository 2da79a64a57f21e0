"""Makes a provider's text safe to store and show: no key, no NUL, no lone surrogate."""

import math
import re
from base64 import b64encode
from collections.abc import Callable
from functools import lru_cache
from typing import Any
from urllib.parse import quote, unquote

from catalog.wire.clouds import secrets_in
from catalog.wire.shapes import Garbled
from catalog.wire.vocabulary import Connection

REMOVED = "[redacted]"
MESSAGE_CHARACTERS = 300
DEEPEST_VALUE = 100
# A shorter key is a placeholder, such as "ollama", and removing it would damage ordinary answers.
SHORTEST_SECRET = 8

_SURROGATE = re.compile("[\ud800-\udfff]")
_URL_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")
# What a cloud's key has signed: a token, or the signature of a request.
_SIGNED = re.compile(r"eyJ[\w-]{16,}[\w.-]*|(?<=Signature=)[0-9a-f]{64}")
_MASKED = re.compile(r"(?<![\w-])([\w-]*)(?:\*{2,}|\.{3,}|…|•{2,})([\w-]*)")


def storable(text: str) -> str:
    """PostgreSQL refuses NUL and UTF-8 has no surrogates. Halves that make a pair are joined."""
    text = text.replace("\x00", "")
    if not text.isascii() and _SURROGATE.search(text):
        return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return text


@lru_cache(maxsize=256)
def _spellings_of(base_url: str, *parts: str) -> tuple[list[str], list[str]]:
    """All of them, longest first, and those that are long enough to remove from an answer."""
    spellings = {each for part in parts for each in (part, quote(part, safe=""))}
    if credentials := _URL_CREDENTIALS.search(storable(base_url)):
        pair = unquote(credentials[0].removesuffix("@"))
        spellings |= {pair.partition(":")[2] or pair, b64encode(pair.encode()).decode()}
    ordered = sorted(filter(None, spellings), key=len, reverse=True)
    return ordered, [secret for secret in ordered if len(secret) >= SHORTEST_SECRET]


class Redactor:
    def __init__(self, connection: Connection) -> None:
        key = storable(connection.api_key).strip()
        # A cloud's key gains secrets as it is used: its access tokens.
        self._spellings, self._secrets = _spellings_of(connection.base_url, *secrets_in(key) or [key])

    def text(self, text: str) -> str:
        if "\x00" in text or not text.isascii():
            text = storable(text)
        for secret in self._secrets:
            text = text.replace(secret, REMOVED)
        return text

    def value(self, value: Any, depth: int = 0) -> Any:
        """A plain copy of a JSON value with every string in it made safe."""
        if depth > DEEPEST_VALUE:
            raise Garbled("it is nested too deeply")
        if isinstance(value, dict):
            return {self.text(name): self.value(item, depth + 1) for name, item in value.items()}
        if isinstance(value, list):
            return [self.value(item, depth + 1) for item in value]
        if isinstance(value, float):
            return float(value) if math.isfinite(value) else None
        return self.text(value) if isinstance(value, str) else value

    def message(self, message: str) -> str:
        """One short line. Errors quote keys in part or masked, so those go too."""
        message = " ".join(self.text(message)[: MESSAGE_CHARACTERS * 4].split())
        message = _SIGNED.sub(REMOVED, _URL_CREDENTIALS.sub("", message))
        message = _MASKED.sub(lambda echo: REMOVED if self._masks_a_secret(echo) else echo[0], message)
        for secret in self._spellings:
            message = _without_pieces(message, secret)
        if len(message) > MESSAGE_CHARACTERS:
            return message[: MESSAGE_CHARACTERS - 1] + "…"
        return message

    def undecided(self, text: str) -> int:
        """How many characters at the end could still turn out to start a secret or a surrogate pair."""
        longest = 1 if "\ud800" <= text[-1:] <= "\udbff" else 0
        for secret in self._secrets:
            start = text.find(secret[0], max(0, len(text) - len(secret) + 1))
            while start >= 0 and not secret.startswith(text[start:]):
                start = text.find(secret[0], start + 1)
            if start >= 0:
                longest = max(longest, len(text) - start)
        return longest

    def _masks_a_secret(self, echo: re.Match[str]) -> bool:
        head, tail = echo.groups()
        return any(
            (len(head) > 1 and secret.startswith(head)) or (len(tail) > 1 and secret.endswith(tail))
            for secret in self._spellings
        )


class LiveText:
    """Passes text on as it arrives, holding back an ending that the next piece could make unsafe."""

    def __init__(self, redactor: Redactor, on_text: Callable[[str], None]) -> None:
        self._redactor = redactor
        self._on_text = on_text
        self._held = ""

    def add(self, piece: str) -> None:
        text = self._held + piece.replace("\x00", "")
        half_pair = text[-1:] if "\ud800" <= text[-1:] <= "\udbff" else ""
        text = self._redactor.text(text.removesuffix(half_pair)) + half_pair
        ready = len(text) - self._redactor.undecided(text)
        self._held = text[ready:]
        if ready:
            self._on_text(text[:ready])

    def finish(self) -> None:
        rest, self._held = self._held, ""
        if rest:
            self._on_text(storable(rest))


def _without_pieces(message: str, secret: str) -> str:
    """Removes every run of a secret's characters, and its last four where they stand alone."""
    hidden = [False] * len(message)
    for start in range(len(message) - SHORTEST_SECRET + 1):
        if message[start : start + SHORTEST_SECRET] in secret:
            hidden[start : start + SHORTEST_SECRET] = [True] * SHORTEST_SECRET
    message = re.sub(
        "\x00+", REMOVED, "".join("\x00" if h else c for c, h in zip(message, hidden, strict=True))
    )
    ending = secret if len(secret) < SHORTEST_SECRET else secret[-4:]
    return re.sub(rf"(?<!\w){re.escape(ending)}(?!\w)", REMOVED, message)
