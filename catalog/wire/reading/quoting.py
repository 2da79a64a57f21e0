"""Removes quotes of a call's text from a provider's error message, which other people may read."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import is_dataclass, replace
from http import HTTPStatus

from catalog.wire.redaction import REMOVED
from catalog.wire.vocabulary import EmbeddingRequest, Failure, Request

# Outside quotation marks, fewer usual words in a row than this are in a prompt by chance.
SHORTEST_ECHO = 3
# A word this long is looked for inside the prompt's words too: a quotation may be cut, or have no spaces.
SHORTEST_PART = 4
# What providers' errors are made of. Any other word that is in the prompt may have come from it.
USUAL_WORDS = frozenset(
    """
    a access account after again all allowed an and api are as at authentication available bad balance be
    been before billing but by can cannot capacity check connection content context could credit credits
    current currently day details disabled do does due error exceeded exceeds exhausted expired failed for
    found from gateway go had has have high http if in incorrect input insufficient internal invalid is it
    its key later length limit limits long low many maximum message minute model month monthly more must no
    not of on or organization our out output over overloaded payment per permission plan please project
    prompt provided provider quota rate reached remaining request requests required resource response retry
    s seconds server service spend spending status stream t team text that the this time timed timeout to
    token tokens too try unavailable unknown up usage use used user valid was we while will with you your
    """.split()  # noqa: SIM905
)

_WORD = re.compile(r"(?:\w+|\\u[0-9a-f]{4})++|\\[nrt]")
_BREAKS = (r"\n", r"\r", r"\t")
_ESCAPE = re.compile(r"\\u([0-9a-f]{4})")
_QUOTED = re.compile(r"""(?<!\w)(?:'[^']+'|"[^"]+"|`[^`]+`|“[^”]+”|‘[^’]+’)""")
# Where an error stops saying what went wrong, and starts to show it.
_SHOWING = re.compile(r"""(?<!^HTTP \d{3}):(?!//)|(?<!\w)['"`“‘]|[{<]""")


def without_prompt(failure: Failure, request: Request | EmbeddingRequest) -> Failure:
    """A rejected request keeps its words, which only its author is shown."""
    if isinstance(request, EmbeddingRequest):
        texts = [text for text in request.texts if isinstance(text, str)]
    elif failure.kind == "request":
        return failure
    else:
        extras = request.tools, request.schema, request.stop, request.search and request.search.scope
        texts = list(_texts_in((request.instructions, request.turns, request.prefill, extras)))
    return replace(failure, message=_without_echoes(failure.message, _plain(" ".join(texts))))


def without_answer(failure: Failure) -> Failure:
    """A server that fails on what its model wrote may show that text, which no request holds."""
    message, status = failure.message, failure.status or 0
    has_worked = status == HTTPStatus.OK or status >= HTTPStatus.INTERNAL_SERVER_ERROR
    shown = _SHOWING.search(message) if has_worked else None
    if shown is None or USUAL_WORDS.issuperset(re.findall(r"[^\W_]+", message[shown.start() :].casefold())):
        return failure
    return replace(failure, message=f"{message[: shown.start()].rstrip()} {REMOVED}".lstrip())


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, Mapping):
        value = list(value.items())
    elif is_dataclass(value):
        value = list(vars(value).values())
    if isinstance(value, list | tuple):
        for each in value:
            yield from _texts_in(each)
    elif isinstance(value, str) or type(value) in (int, float):
        yield str(value)


def _without_echoes(message: str, prompt: str) -> str:
    words = [word for word in _WORD.finditer(message) if word[0] not in _BREAKS]
    runs = [
        (first.start(), last.end()) for first, last in zip(words, words[SHORTEST_ECHO - 1 :], strict=False)
    ]
    spans = [*runs, *(quoted.span() for quoted in _QUOTED.finditer(message))]
    echoes = [(start, end) for start, end in spans if _plain(message[start:end]) in prompt]
    echoes += [word.span() for word in words if _may_be_from(prompt, _plain(word[0]).strip())]
    hidden = {at for start, end in echoes for at in range(start, end)}
    return re.sub("\x00+", REMOVED, "".join("\x00" if at in hidden else c for at, c in enumerate(message)))


def _may_be_from(prompt: str, word: str) -> bool:
    if len(word) < SHORTEST_PART:  # A short number is a status or a delay.
        return word not in USUAL_WORDS and not word.isdigit() and f" {word} " in prompt
    return word not in USUAL_WORDS and word in prompt


def _plain(text: str) -> str:
    """Its words alone, so that a text matches itself escaped as JSON."""
    words = " ".join(word for word in _WORD.findall(text) if word not in _BREAKS)
    return f" {_ESCAPE.sub(lambda code: chr(int(code[1], 16)), words).casefold()} "
