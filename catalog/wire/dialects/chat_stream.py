"""Reads a Chat Completions stream, from OpenRouter or any compatible server."""

from typing import Any
from uuid import uuid4

from catalog.wire.events import TextDelta
from catalog.wire.reading.raw_reply import (
    Passage,
    RawReply,
    RawToolCall,
    Reader,
    Stop,
    citation_in,
    source_in,
)
from catalog.wire.reading.usage import chat_usage
from catalog.wire.shapes import (
    append_text,
    as_index,
    as_list,
    as_object,
    as_objects,
    as_text,
    dig,
    dig_list,
    dig_text,
    without_empty,
)
from catalog.wire.vocabulary import Dialect

_STOPS: dict[str, Stop] = {"length": "truncated", "model_length": "truncated", "content_filter": "refused"}
_PLAIN = frozenset({"role", "content"})
_BROKEN_STOPS = ("error", "abort", "insufficient_system_resource")


class ChatReader(Reader):
    def __init__(self, dialect: Dialect) -> None:
        super().__init__(dialect)
        self._said: dict[str, Any] = {"content": "", "refusal": "", "reasoning_content": "", "shown": ""}
        self._calls: list[dict[str, Any]] = []
        self._calls_by_index: dict[int, dict[str, Any]] = {}
        self._reasoning: list[dict[str, Any]] = []
        self._annotations: list[Any] = []
        self._finish_reason = ""
        self._stop_sequence = ""
        self._announced: set[int] = set()

    def read(self, event: dict[str, Any]) -> None:
        self.identify(event)
        if choices := as_list(event.get("choices")):
            self._read_choice(as_object(choices[0]))
        # Some servers count in every chunk. Only a count that comes with or after the stop is final.
        if (reported := event.get("usage")) and (self._finish_reason or self.error is not None):
            self.settle(chat_usage(reported), reported)

    def read_whole(self, body: dict[str, Any]) -> None:
        self.read(body)
        self.read_done()

    def read_done(self) -> None:
        self.finished = bool(self._finish_reason)

    @property
    def answered(self) -> bool:
        return self.finished or bool(self._finish_reason and self.bill.usages)  # Not all send `[DONE]`.

    def raw_reply(self) -> RawReply:
        raw = RawReply(
            _STOPS.get(self._finish_reason, "end"), f"The model stopped with {self._finish_reason}."
        )
        raw.reasoning, raw.stop_sequence = [self._said["shown"]], self._stop_sequence
        if self._said["refusal"]:
            raw.stop, raw.detail = "refused", self._said["refusal"]
        citations = []
        for note in self._annotations:
            if dig_text(note, "url_citation", "url") and not dig(note, "url_citation", "uncited"):
                citations.append(citation_in(note["url_citation"]))
            raw.found.append(source_in(dig(note, "url_citation") or dig(note, "web_search_citation")))
        raw.speeches = [[Passage(self._said["content"], tuple(citations))]]
        for call in self._calls:
            call["id"] = call["id"] or f"call_{uuid4().hex}"  # Some local servers give none.
            function = call["function"]
            function["arguments"] = function["arguments"] or "{}"
            raw.calls.append(RawToolCall(call["id"], function["name"], function["arguments"]))
        extras: dict[str, Any] = {"tool_calls": self._calls, "reasoning_details": self._reasoning}
        if self._calls and self.dialect == "chat":  # DeepSeek wants its reasoning back with the results.
            extras["reasoning_content"] = self._said["reasoning_content"]
        raw.native = [{"role": "assistant", "content": self._said["content"]} | without_empty(extras)]
        return raw

    def _read_choice(self, choice: dict[str, Any]) -> None:
        delta = as_object(choice.get("delta") or choice.get("message"))
        if (content := delta.get("content")) is not None:
            self.generated = self.generated or bool(content)
            content = append_text(
                self._said, "content", _visible(content) if type(content) is list else content
            )
        if not _PLAIN.issuperset(delta):
            self._read_extras(delta)
        if content:
            self.events.append(
                TextDelta(content)
            )  # Never held: this format does not show where a search falls.
        if (calls := delta.get("tool_calls")) is not None:
            for piece in as_objects(calls):
                self._extend_call(piece)
        if reason := choice.get("finish_reason"):
            self._finish_reason = as_text(reason)
        if stop := choice.get("stop_reason"):
            self._stop_sequence = stop if isinstance(stop, str) else self._stop_sequence
        if choice.get("error"):
            self.fail(choice)
        elif self._finish_reason in _BROKEN_STOPS:
            self.fail({"message": f"The model stopped with {self._finish_reason}."})

    def _read_extras(self, delta: dict[str, Any]) -> None:
        self.generated = self.generated or any(value for field, value in delta.items() if field != "role")
        for field in ("refusal", "reasoning_content"):
            if delta.get(field) is not None:
                append_text(self._said, field, delta[field])
        if thought := _reasoning_in(delta):
            self.think(append_text(self._said, "shown", thought))
        for piece in as_objects(delta.get("reasoning_details")):
            self._extend_reasoning(piece)
        self._annotations += dig_list(delta, "annotations")

    def _extend_call(self, piece: dict[str, Any]) -> None:
        index, call_id = as_index(piece.get("index")), as_text(piece.get("id"))
        call = self._calls_by_index.get(index)
        # Some servers give every call the same index, or none.
        if call is None or (call_id and call["id"] and call_id != call["id"]):
            call = {"id": "", "type": "function", "function": {"name": "", "arguments": ""}}
            self._calls_by_index[index] = call
            self._calls.append(call)
        function = as_object(piece.get("function"))
        call["id"] = call["id"] or call_id
        call["function"]["name"] = call["function"]["name"] or as_text(function.get("name"))
        written = append_text(call["function"], "arguments", function.get("arguments"))
        if id(call) not in self._announced:  # Its id or name may still be to come, and then so is this.
            self.start_call(id(call), call["id"], call["function"]["name"])
            if call["id"] and call["function"]["name"]:
                written = call["function"]["arguments"]
                self._announced.add(id(call))
        self.argue(id(call), written)

    def _extend_reasoning(self, piece: dict[str, Any]) -> None:
        """A signature covers a whole block, so the block's pieces are joined again."""
        field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(as_text(piece.get("type")))
        last = self._reasoning[-1] if self._reasoning else {}
        is_same_block = all(last.get(name) == piece.get(name) for name in ("type", "index"))
        if field and is_same_block and not last.get("signature"):
            append_text(last, field, piece.get(field))
            last.update(without_empty({name: value for name, value in piece.items() if name != field}))
        else:
            self._reasoning.append(piece)


def _reasoning_in(delta: dict[str, Any]) -> str:
    """Servers name it differently, and some send it under two names."""
    details = (
        dig_text(each, "text") or dig_text(each, "summary") for each in dig_list(delta, "reasoning_details")
    )
    return dig_text(delta, "reasoning_content") or dig_text(delta, "reasoning") or "".join(details)


def _visible(parts: list[Any]) -> str:
    return "".join(as_text(part.get("text")) for part in as_objects(parts) if part.get("type") == "text")
