"""Lists the parts of a request that an engine would drop or cannot carry, before any call is made."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from catalog.wire.vocabulary import Dialect, Engine, Media, Pdf, Picture, Request, SystemTurn, Tool, Turn
from catalog.wire.writing.blocks import with_valid_breakpoints
from catalog.wire.writing.parts import detail_at
from catalog.wire.writing.sampling import sampling_fields
from catalog.wire.writing.search_scope import keeps_to_domains
from catalog.wire.writing.system_turns import with_system_turns_in_place
from catalog.wire.writing.tool_use import with_strict_tools

# The catalog has prices for this tier alone, so every call runs on it.
STANDARD_TIER = ("", "auto", "default", "standard", "standard_only")
# Their pictures have a largest cost. Google takes a video or a PDF at such an address too.
_FETCH_PICTURES = ("anthropic", "openai", "xai", "perplexity")
_TAKE_PREFILL = ("anthropic", "openrouter", "chat")
_TAKE_CACHE_KEY = ("openai", "xai", "perplexity", "openrouter")


@dataclass(frozen=True)
class Fit:
    # Hints that the call goes without: `effort`, `show_reasoning`, `verbosity`, `service_tier`, `cache`,
    # `cache_key`, `strict`, `detail`, `search_limit`, `system_role` (sent in place as the user's), or a
    # name in `sampling`.
    dropped: tuple[str, ...]
    # Without these the answer would mean something else: `pictures`, `picture_url`, `pdfs`, `prefill`,
    # `tools`, `search` and `search_domains`.
    refused: tuple[str, ...]


def fit(dialect: Dialect, engine: Engine, request: Request) -> Fit:
    return Fit(_dropped(dialect, engine, request), refused(dialect, engine, request))


def refused(dialect: Dialect, engine: Engine, request: Request) -> tuple[str, ...]:
    needs = {
        "tools": request.tools and not engine.takes_tools,
        "search": request.search and not engine.can_search,
        "search_domains": request.search and not keeps_to_domains(dialect, request.search.scope),
    }
    return (*unsendable(dialect, engine, request), *(name for name, lacks in needs.items() if lacks))


def unsendable(dialect: Dialect, engine: Engine, request: Request) -> tuple[str, ...]:
    """What a call fails on before it is sent, since a provider might answer as if it were not there."""
    continues = engine.takes_prefill and dialect in _TAKE_PREFILL and request.schema is None
    prefill = ("prefill",) if request.prefill.strip() and not continues else ()
    return (*media_not_taken(dialect, engine, media_kinds(request.media)), *prefill)


def media_kinds(media: Iterable[Media]) -> frozenset[str]:
    """Which of `pictures`, `picture_url` and `pdfs` an endpoint must take to be shown all of these."""
    kinds = set[str]()
    for each in media:
        kinds |= (
            {"pdfs"} if isinstance(each, Pdf) else {"pictures", "picture_url"} if each.url else {"pictures"}
        )
    return frozenset(kinds)


def media_not_taken(dialect: Dialect, engine: Engine, kinds: frozenset[str]) -> tuple[str, ...]:
    fetches = (engine.vendor if dialect == "openrouter" else dialect) in _FETCH_PICTURES
    fetches = fetches and engine.cloud in (None, "azure")  # Bedrock and Vertex give Claude no address.
    lacking = {
        "pictures": not engine.sees_pictures,
        "picture_url": engine.sees_pictures and not fetches,
        "pdfs": not engine.reads_pdfs,
    }
    return tuple(kind for kind, lacks in lacking.items() if lacks and kind in kinds)


def as_told(engine: Engine, sees: bool | None) -> Engine:
    """The engine with a local server's word in place of the catalog's. Those that say take no PDFs."""
    return engine if sees is None else replace(engine, sees_pictures=sees, reads_pdfs=False)


def _dropped(dialect: Dialect, engine: Engine, request: Request) -> tuple[str, ...]:
    system_turns, marks, tools = _system_turns(request.turns), _marks(request), request.tools
    unheard = {
        "effort": request.effort and not engine.takes_effort,
        "show_reasoning": request.show_reasoning and dialect == "perplexity",
        "verbosity": request.verbosity and not (engine.takes_verbosity and dialect in ("openai", "chat")),
        "service_tier": request.service_tier not in STANDARD_TIER,
        "cache": marks and _marks(with_valid_breakpoints(dialect, engine, request)) < marks,
        "cache_key": request.cache_key and dialect not in _TAKE_CACHE_KEY,
        "strict": tools and _strict(tools) != _strict(with_strict_tools(dialect, engine, tools)),
        "detail": [
            each
            for each in request.media
            if isinstance(each, Picture) and each.detail not in ("high", detail_at(dialect, each))
        ],
        "search_limit": request.search and dialect == "gemini",
        "system_role": system_turns
        and _system_turns(with_system_turns_in_place(dialect, engine, request.turns)) < system_turns,
    }
    sent = sampling_fields(dialect, engine, request) if request.sampling else {}
    return (*filter(unheard.get, unheard), *sorted(request.sampling.keys() - sent.keys()))


def _strict(tools: Iterable[Tool]) -> list[bool]:
    return [tool.strict for tool in tools]


def _marks(request: Request) -> int:
    return sum(map(bool, request.breakpoints))


def _system_turns(turns: Iterable[Turn]) -> int:
    return len([turn for turn in turns if isinstance(turn, SystemTurn) and turn.text.strip()])
