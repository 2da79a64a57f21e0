"""A checked call, and the request that each endpoint gets for it."""

import json
from collections.abc import Collection
from dataclasses import replace
from hashlib import sha256
from itertools import takewhile

from catalog.specs import Target
from catalog.wire.vocabulary import (
    AssistantTurn,
    Lifetime,
    Request,
    SystemTurn,
    ToolCall,
    ToolResult,
    Turn,
    UserTurn,
    parts_of,
)
from routing.gateway import originals, tool_ids
from routing.gateway.checks import check_call
from routing.gateway.codec import Codec
from routing.gateway.originals import Original


class Conversation:
    def __init__(self, codec: Codec, tenant: str) -> None:
        self.call, self.tenant, self._names = codec.call, tenant, codec.NAMES
        check_call(self.call, self.name_of)
        asked = self.call.request
        leading = list(takewhile(lambda turn: isinstance(turn, SystemTurn), asked.turns))
        self._opening = [
            t for t in (SystemTurn(asked.instructions, asked.cache_instructions), *leading) if t.text
        ]
        turns = list(asked.turns[len(leading) :])
        if not turns:  # No provider but OpenAI answers instructions alone, so they go as the user's words.
            self._opening, turns = [], [UserTurn(part.text, part.cache) for part in self._opening]
        instructions = "\n\n".join(part.text for part in self._opening)
        # By position, the turns that have signed reasoning, and those of them whose past has since changed.
        self._signed = self._originals(turns, len(leading))
        self._rewritten: set[int] = set()
        # Of the whole conversation. Only an answer that is kept needs it.
        self.digest = ""
        if self._signed or asked.tools or self.call.keeps_reasoning:
            self._follow(instructions, turns)
        if self.call.cache:
            turns[-1] = replace(turns[-1], cache=self.call.cache)
        self._turns = turns
        self.request = replace(
            asked,
            instructions=instructions,
            turns=self._turns_with(self._signed),
            cache_instructions=self._opening[-1].cache if self._opening else None,
            must_call_a_tool=asked.must_call_a_tool or bool(asked.chosen_tool),
            one_call_at_a_time=asked.one_call_at_a_time and bool(asked.tools),
            implicit_cache=True,
            # Tenants share the provider's account, but no cache.
            cache_key=asked.cache_key and sha256(repr((tenant, asked.cache_key)).encode()).hexdigest(),
        )
        self.has_cache_marks = bool(self.call.cache or asked.lifetimes)

    def name_of(self, neutral_name: str) -> str:
        """A field's name in the caller's format."""
        return self._names.get(neutral_name, neutral_name)

    @property
    def question(self) -> str:
        turn = next(
            (turn for turn in reversed(self.request.turns) if isinstance(turn, UserTurn)), UserTurn("")
        )
        return "\n".join(part for part in parts_of(turn) if isinstance(part, str))

    @property
    def endpoint_at_work(self) -> str | None:
        """The endpoint that is waiting for these tool results."""
        latest = max(self._signed, default=None)
        if latest is None or not any(isinstance(t, ToolResult) for t in self.request.turns[latest + 1 :]):
            return None
        is_answered = any(isinstance(t, AssistantTurn) for t in self.request.turns[latest + 1 :])
        return None if is_answered else self._signed[latest].endpoint

    def request_for(self, target: Target) -> Request:
        """The request for one endpoint. Only Claude gets the caller's cache marks: others ignore them."""
        request, is_claude = self.request, target.model.vendor == "anthropic"
        # Signed reasoning holds only where it was written, and Claude's only after the same words.
        kept = {position for position, each in self._signed.items() if each.endpoint == target.key}
        kept -= self._rewritten if is_claude else set()
        if len(kept) < len(self._signed):
            request = replace(request, turns=self._turns_with(kept))
        if is_claude:
            if any(part.cache for part in self._opening[:-1]):
                turns = (*self._opening, *request.turns)
                return replace(request, instructions="", cache_instructions=None, turns=turns)
            return request
        if self.has_cache_marks:
            tools = tuple(replace(tool, cache=None) for tool in request.tools)
            request = replace(
                request, tools=tools, turns=tuple(replace(t, cache=None) for t in request.turns)
            )
        # OpenAI's implicit breakpoint writes the whole prompt, so one more after the instructions is free.
        opening: Lifetime | None = "short" if target.endpoint.takes_cache_options else None
        return (
            request if opening == request.cache_instructions else replace(request, cache_instructions=opening)
        )

    def _originals(self, turns: list[Turn], offset: int) -> dict[int, Original]:
        answers = {position: turn for position, turn in enumerate(turns) if isinstance(turn, AssistantTurn)}
        if not answers:
            return {}
        first_ids = {position: turn.tool_calls[0].id for position, turn in answers.items() if turn.tool_calls}
        refs = {
            at: tool_ids.ref_in(first_ids.get(at, "")) or self.call.refs.get(at + offset, "")
            for at in answers
        }
        kept = originals.find(set(filter(tool_ids.REF.fullmatch, refs.values())), self.tenant)
        for sealed, at in {ref: at - offset for at, ref in self.call.refs.items()}.items():
            if at in refs and (original := originals.unseal(sealed, self.tenant)):
                refs[at], kept[sealed] = sealed, original
        found = {
            # Each is used once, so a short body cannot stand for a huge prompt.
            at: kept.pop(ref, None) or tool_ids.sealed_in(first_ids.get(at, ""), self.tenant)
            for at, ref in refs.items()
        }
        return {at: each for at, each in found.items() if each and each.is_repeated_by(answers[at])}

    def _follow(self, instructions: str, turns: list[Turn]) -> None:
        """Digest the conversation, and note each signed turn that was written after other words."""
        asked = self.call.request
        tools = [(tool.name, tool.description, tool.parameters, tool.strict) for tool in asked.tools]
        so_far = sha256(json.dumps([instructions, tools, asked.schema, asked.search is not None]).encode())
        for position, turn in enumerate(turns):
            if position in self._signed and self._signed[position].prefix != so_far.hexdigest():
                self._rewritten.add(position)
            # Later reasoning is bound to whether this turn's was sent too.
            is_intact = position in self._signed and position not in self._rewritten
            so_far.update(f"{type(turn).__name__} {is_intact}".encode())
            for part in parts_of(turn):
                said = part if isinstance(part, str) else getattr(part, "url", "") or part.data
                so_far.update(said.encode() if isinstance(said, str) else said)
            if isinstance(turn, AssistantTurn):
                so_far.update(json.dumps(originals.meaning_of(turn), sort_keys=True).encode())
        self.digest = so_far.hexdigest()

    def _turns_with(self, kept: Collection[int]) -> tuple[Turn, ...]:
        """The turns, those in `kept` as their provider wrote them, and each result under its call's name."""
        calls: dict[str, ToolCall] = {}
        written = list(self._turns)
        for position, turn in enumerate(self._turns):
            if isinstance(turn, ToolResult):
                call = calls[turn.call_id]
                written[position] = replace(turn, call_id=call.id, name=call.name)
            elif isinstance(turn, AssistantTurn) and (turn.tool_calls or position in kept):
                if position in kept:
                    ours = replace(self._signed[position].turn, text=turn.text, cache=turn.cache)
                else:
                    ours = replace(turn, tool_calls=tool_ids.without_reasoning(turn.tool_calls))
                calls.update(zip((call.id for call in turn.tool_calls), ours.tool_calls, strict=True))
                written[position] = ours
        return tuple(written)
