"""Reads a stream from Gemini's Interactions API."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from catalog.wire.reading.raw_reply import Citation, Passage, RawReply, RawToolCall, Reader, Stop, citation_in
from catalog.wire.reading.usage import interactions_usage
from catalog.wire.shapes import (
    Garbled,
    append_text,
    as_index,
    as_list,
    as_object,
    as_objects,
    as_text,
    dig_list,
    dig_text,
    parse,
)
from catalog.wire.vocabulary import Dialect

_STOPS: dict[str, Stop] = {
    "completed": "end",
    "requires_action": "end",
    "incomplete": "truncated",
    "budget_exceeded": "truncated",
    "requires_continuation": "truncated",  # Going on would be billed beyond the caller's cap.
}


class InteractionsReader(Reader):
    def __init__(self, dialect: Dialect) -> None:
        super().__init__(dialect)
        self._steps: dict[int, dict[str, Any]] = {}
        self._arguments: dict[int, str] = {}
        self._status = ""
        self._search: dict[str, Any] = {}  # The latest search step.

    def read(self, event: dict[str, Any]) -> None:
        match event.get("event_type"):
            case "interaction.created":
                self.identify(event.get("interaction"))
            case "step.start":
                self._open(as_index(event.get("index")), as_object(event.get("step")))
            case "step.delta":
                self._extend(as_index(event.get("index")), as_object(event.get("delta")))
            case "interaction.completed":
                self._end(as_object(event.get("interaction")))
            case "error":
                self.fail(event)

    def read_whole(self, body: dict[str, Any]) -> None:
        if "status" in body:
            self._end(body)

    def raw_reply(self) -> RawReply:
        raw = RawReply(_STOPS[self._status], f"The model stopped as {self._status}.")
        has_searched = False  # A search can also be listed after the answer that it led to.
        for index, step in self._steps.items():
            if written := self._arguments.get(index):
                step["arguments"] = written
                with suppress(Garbled):  # Left as text, it is reported as an invalid call.
                    step["arguments"] = parse(written)
            if step.get("type") == "google_search_call":
                has_searched = True
            elif step.get("type") == "model_output":
                if has_searched:
                    raw.drop_remarks()
                has_searched = False
                raw.speeches.append([_passage(part) for part in _text_parts(step)])
            elif step.get("type") == "function_call":
                name = as_text(step.get("name"))
                raw.calls.append(RawToolCall(as_text(step.get("id")), name, step.get("arguments")))
            elif step.get("type") == "thought":
                raw.reasoning.append(_summary(step))
            if step.get("type") != "user_input":
                raw.native.append(step)
        return raw

    def _open(self, index: int, step: dict[str, Any]) -> None:
        self.generated = True
        self._steps[index] = step
        match step.get("type"):
            case "model_output":
                self.say("".join(as_text(part.get("text")) for part in _text_parts(step)), index)
            case "thought":
                self.think(_summary(step), index)
            case "function_call":
                self.start_call(index, dig_text(step, "id"), dig_text(step, "name"))
            case "google_search_call":
                self._search = step
                self.start_search()
            case "google_search_result":
                self.finish_search("; ".join(map(str, dig_list(self._search, "arguments", "queries"))))

    def _extend(self, index: int, delta: dict[str, Any]) -> None:
        if index not in self._steps:
            raise Garbled("a step was extended before it began")
        step = self._steps[index]
        match delta.get("type"):
            case "text" if step.get("type") == "model_output":
                self.say(append_text(_open_text(step), "text", delta.get("text")), index)
            case "text_annotation_delta":
                part = _open_text(step)
                part["annotations"] = dig_list(part, "annotations") + dig_list(delta, "annotations")
            case "arguments_delta":
                self.argue(index, append_text(self._arguments, index, delta.get("arguments")))
            case "thought_summary" if delta.get("content"):
                step["summary"] = as_list(step.get("summary"))
                step["summary"].append(delta["content"])
                self.think(dig_text(delta, "content", "text"), index)
            case "thought_signature":
                step["signature"] = as_text(delta.get("signature"))
            case kind if kind == step.get("type"):  # A search call or result fills in its own step.
                step.update(delta)

    def _end(self, interaction: dict[str, Any]) -> None:
        self.identify(interaction)
        reported, listed = interaction.get("usage"), dig_list(interaction, "steps") or self._steps.values()
        self.settle(interactions_usage(reported, sum(map(_queries_in, listed))), reported)
        if steps := as_objects(interaction.get("steps")):
            self._steps, self._arguments, self.generated = dict(enumerate(steps)), {}, True
        self._status = as_text(interaction.get("status"))
        if self._status not in _STOPS:
            errors = dig_list(interaction, "errors") or [step.get("error") for step in self._steps.values()]
            unexplained = {"message": f"The interaction ended as {self._status or 'nothing'}."}
            self.fail({"error": next(filter(None, errors), unexplained)})
        self.finished = True


def _queries_in(step: Any) -> int:
    """Google charges for each query, and one search step may hold several."""
    if dig_text(step, "type") != "google_search_call":
        return 0
    return max(1, sum(map(bool, dig_list(step, "arguments", "queries"))))


def _summary(step: dict[str, Any]) -> str:
    return "".join(dig_text(part, "text") for part in dig_list(step, "summary"))


def _text_parts(step: dict[str, Any]) -> list[dict[str, Any]]:
    return [part for part in as_objects(step.get("content")) if part.get("type") == "text"]


def _open_text(step: dict[str, Any]) -> dict[str, Any]:
    if (parts := as_list(step.get("content"))) and dig_text(parts[-1], "type") == "text":
        return parts[-1]
    if not _text_parts(step):
        step["content"] = [*as_list(step.get("content")), {"type": "text", "text": ""}]
    return _text_parts(step)[-1]


def _passage(part: dict[str, Any]) -> Passage:
    text = as_text(part.get("text"))
    notes = [note for note in dig_list(part, "annotations") if dig_text(note, "type") == "url_citation"]
    return Passage(text, tuple(_in_characters(citation_in(note), text) for note in notes))


def _in_characters(citation: Citation, text: str) -> Citation:
    """Google counts UTF-8 bytes."""
    encoded = text.encode("utf-8", "replace")
    start, end = (
        len(encoded[:offset].decode("utf-8", "ignore")) for offset in (citation.start, citation.end)
    )
    return replace(citation, start=start, end=end)
