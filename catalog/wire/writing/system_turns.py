"""Keeps system messages in their place, as the user's words where the API has no role for them there."""

from collections.abc import Iterator
from itertools import groupby, takewhile

from catalog.wire.vocabulary import AssistantTurn, Dialect, Engine, Request, SystemTurn, Turn, UserTurn

_TAKE_THEM_ANYWHERE = ("openai", "xai", "perplexity")


def opening_and_rest(request: Request) -> tuple[list[SystemTurn], tuple[Turn, ...]]:
    """The parts of the system prompt, and the turns that follow it."""
    leading = list(takewhile(lambda turn: isinstance(turn, SystemTurn), request.turns))
    parts = [SystemTurn(request.instructions, request.cache_instructions), *leading]
    said = [part for part in parts if isinstance(part, SystemTurn) and part.text.strip()]
    return said, request.turns[len(leading) :]


def with_system_turns_in_place(dialect: Dialect, engine: Engine, turns: tuple[Turn, ...]) -> Iterator[Turn]:
    if SystemTurn not in map(type, turns):
        yield from turns
        return
    said = (turn for turn in turns if not isinstance(turn, SystemTurn) or turn.text.strip())
    runs = [list(run) for _, run in groupby(said, key=lambda turn: isinstance(turn, SystemTurn))]
    for place, run in enumerate(runs):
        after = runs[place + 1][0] if place + 1 < len(runs) else None
        if (
            place
            and isinstance(run[0], SystemTurn)
            and not _is_allowed(dialect, engine, runs[place - 1][-1], after)
        ):
            yield from (UserTurn(f"<system>\n{turn.text}\n</system>", turn.cache) for turn in run)
        else:
            yield from run


def _is_allowed(dialect: Dialect, engine: Engine, before: Turn, after: Turn | None) -> bool:
    if dialect in _TAKE_THEM_ANYWHERE:
        return True
    if dialect == "gemini" or not engine.takes_system_turns:
        return False
    # Claude takes one only between the user's turn and its own.
    is_between = not isinstance(before, AssistantTurn) and isinstance(after, AssistantTurn | None)
    return is_between or not engine.may_be_claude(dialect)
