"""Turns a provider's reply into the caller's answer: cut at its stops, with citations and short ids."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

from catalog.wire.vocabulary import Reply, Request, Usage
from routing.gateway import tool_ids
from routing.gateway.codec import Answer, Citation, Opening
from routing.gateway.stops import before_any
from routing.runs.prompting.citations import PROVIDER_CITATION


def answer_of(
    reply: Reply, request: Request, opening: Opening, searches: Sequence[str], cost: Decimal
) -> Answer:
    assert reply.stop != "invalid"
    whole, citations = _cited(reply, has_marks=request.schema is None)
    text = before_any(request.stop, whole)
    cut_at = next((stop for stop in request.stop if whole.startswith(stop, len(text))), "")
    stop_sequence = cut_at or reply.stop_sequence
    calls = () if cut_at else reply.turn.tool_calls
    return Answer(
        opening,
        "stop_sequence" if stop_sequence and not calls else reply.stop,
        text,
        reply.reasoning,
        tuple(replace(call, id=tool_ids.id_for(opening.ref, number)) for number, call in enumerate(calls)),
        tuple(each for each in citations if each.end <= len(text)),
        tuple(searches),
        stop_sequence,
        reply.detail if reply.stop == "refused" and not cut_at else "",
        _in_all(reply.bill.usages),
        cost,
    )


def _in_all(usages: Sequence[Usage]) -> Usage | None:
    if len(usages) < 2:
        return usages[0] if usages else None
    return Usage(*map(sum, zip(*(vars(usage).values() for usage in usages), strict=True)))


def _cited(reply: Reply, has_marks: bool) -> tuple[str, list[Citation]]:
    """Each `⟦n⟧` becomes `[n]`, under a citation."""
    if not reply.sources:
        return reply.turn.text, []
    spans, position, text = [], 0, ""
    for mark in PROVIDER_CITATION.finditer(reply.turn.text) if has_marks else ():
        number = int(mark[0].strip(" ⟦⟧"))
        if 0 < number <= len(reply.sources):
            text += reply.turn.text[position : mark.start()]
            spans.append((number, len(text), len(text := f"{text}[{number}]")))
            position = mark.end()
    text += reply.turn.text[position:]
    cited = {number for number, _start, _end in spans}
    spans += [(number, 0, 0) for number in range(1, len(reply.sources) + 1) if number not in cited]
    return text, [Citation(**vars(reply.sources[n - 1]), start=start, end=end) for n, start, end in spans]
