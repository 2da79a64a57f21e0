"""Plays replies that real providers sent through the wire layer, and compares what it reads of them."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import pairwise, zip_longest
from pathlib import Path
from typing import get_args

from pydantic import BaseModel, ValidationError

from catalog import accounts
from catalog.common import data_files, resumable
from catalog.common.errors import BadInput, Problem
from catalog.common.money import ZERO, rounded
from catalog.common.terminal import echo, echo_table
from catalog.specs import EndpointSpec, ModelSpec, PriceSpec, ProviderSpec, Target
from catalog.wire.shapes import dig_list, dig_text
from catalog.wire.vocabulary import Dialect, Failure, Json, Reply, Request, UserTurn
from finops.ledger import days
from finops.metering.door import metered_call
from finops.metering.holds import Labels
from finops.metering.orders import Order, Settled
from finops.models import Tenant
from finops.models.alerts import Alert
from geo_site.demo.providers.server import HOST, Exchange, LoopbackServer
from routing.runs.prompting.citations import PROVIDER_CITATION

PROVIDER = "recorded"
CAP = 1_000_000


@dataclass(frozen=True)
class Reading:
    """The parts of a reply that are compared."""

    text: str
    stop: str
    input_tokens: int | None
    output_tokens: int | None
    cost_usd: Decimal | None

    @classmethod
    def of(cls, reply: Reply) -> "Reading":
        usages, cost = reply.bill.usages, reply.bill.billed_usd
        return cls(
            _squeezed(PROVIDER_CITATION.sub("", reply.turn.text)),
            reply.stop,
            sum(usage.prompt for usage in usages) if usages else None,
            sum(usage.output for usage in usages) if usages else None,
            cost and rounded(cost),
        )


class Recording(BaseModel):
    name: str
    status: int
    body: str
    expected: Reading | None  # None for an error.


def measure(folder: Path) -> None:
    recordings = _recordings_in(folder)
    counts: Counter[tuple[str, str]] = Counter()
    explained: dict[str, list[str]] = {reason: [] for reason in CORRECTIONS}
    wrong = []
    for dialect, recording, result in _played(recordings):
        reasons, differences = _compared(recording, result)
        counts[dialect, "Disagree" if differences else "Corrected" if reasons else "Agree"] += 1
        name = f"{dialect} {recording.name}"
        wrong += [f"{name}: {'; '.join(differences)}"] if differences else []
        for reason in () if differences else reasons:
            explained[reason].append(name)

    verdicts = ("Agree", "Corrected", "Disagree")
    rows = {dialect: [counts[dialect, verdict] for verdict in verdicts] for dialect, _verdict in counts}
    rows["All"] = [sum(column) for column in zip(*rows.values(), strict=True)]
    echo_table(
        ["Dialect", "Replies", *verdicts], ([name, *map(str, (sum(row), *row))] for name, row in rows.items())
    )
    for reason, names in explained.items():
        if names:
            echo("\n  ".join([f"\nCorrected ({len(names)}): {reason}", *names]))
    if wrong:
        raise Problem("\n  ".join([f"{len(wrong)} of {len(recordings)} replies disagree:", *wrong]))


def _recordings_in(folder: Path) -> list[tuple[Dialect, Recording]]:
    dialects = {dialect: dialect for dialect in get_args(Dialect)}
    recordings = []
    for path in sorted(folder.glob("*.jsonl")):
        if path.stem not in dialects:
            raise BadInput(f"{path.name} must be named after its dialect: {', '.join(dialects)}.")
        for number, line in data_files.numbered_lines(path):
            try:
                recordings.append((dialects[path.stem], Recording.model_validate_json(line)))
            except ValidationError as error:
                fault = error.errors()[0]
                cause = ": ".join([*map(str, fault["loc"]), fault["msg"]])
                raise BadInput(f"Line {number} of {path.name} is not a recording. {cause}") from None
    if not recordings:
        raise BadInput(f"{folder} has no recordings, such as openai.jsonl.")
    return recordings


def _played(
    recordings: list[tuple[Dialect, Recording]],
) -> Iterator[tuple[Dialect, Recording, Reply | Failure]]:
    """Serve each recording over a loopback socket to an ordinary call."""

    def answer(exchange: Exchange) -> None:
        body = playing.body.encode()
        exchange.send_response_only(playing.status)
        exchange.send_header("content-length", str(len(body)))
        exchange.end_headers()
        exchange.wfile.write(body)

    server = LoopbackServer(0, answer)
    key_variable, url_variable = accounts.variables(PROVIDER)
    os.environ.update({key_variable: "sk-simulated-recordings", url_variable: f"http://{HOST}:{server.port}"})
    request, labels = Request("", (UserTurn("Replay."),), CAP), Labels(Tenant.DEFAULT, "probe")
    try:
        for dialect, playing in recordings:
            settled = resumable.run(
                metered_call(Order(_target(dialect), request, labels, 1, CAP, bypass="all"))
            )
            if not isinstance(settled, Settled):
                raise Problem(f"{playing.name} could not be played: {settled}")
            yield dialect, playing, settled.result
    finally:
        server.stop()
        Alert.objects.filter(subject__startswith=PROVIDER).delete()  # No such account exists.


def _target(dialect: Dialect) -> Target:
    free = PriceSpec(input=ZERO, output=ZERO, source="a recording", read_on=days.today())
    endpoint = EndpointSpec(provider=PROVIDER, api_id=PROVIDER, price=free)
    model = ModelSpec(
        alias=PROVIDER, vendor=PROVIDER, tier="standard", context_tokens=CAP, max_output_tokens=CAP
    )
    return Target(model, endpoint, ProviderSpec(name=PROVIDER, dialect=dialect))


def _compared(recording: Recording, result: Reply | Failure) -> tuple[list[str], list[str]]:
    """Why the expectation had to be corrected, and the differences that are left."""
    if isinstance(result, Failure):
        return [], [f"it failed: {result.message}"] if recording.expected else []
    if recording.expected is None:
        is_an_error = result.stop == "refused"
        return [], [] if is_an_error else [f"an error was expected, and it ended as {result.stop}"]
    given, read, reasons = recording.expected, Reading.of(result), []
    expected = replace(given, text=_squeezed(given.text), cost_usd=given.cost_usd and rounded(given.cost_usd))
    for reason, correct in CORRECTIONS.items():
        if expected != read and (corrected := correct(expected, recording, result)) != expected:
            expected = corrected
            reasons.append(reason)
    pairs = ((field, value, getattr(read, field)) for field, value in vars(expected).items())
    return reasons, [_difference(field, wanted, got) for field, wanted, got in pairs if wanted != got]


def _difference(field: str, wanted: object, got: object) -> str:
    if field == "text":
        same = next(at for at, (a, b) in enumerate(zip_longest(str(wanted), str(got))) if a != b)
        wanted, got = (repr(str(text)[same : same + 40]) for text in (wanted, got))
    return f"{field} is {got}, not {wanted}"


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _without(expected: Reading, texts: list[str]) -> Reading:
    text = expected.text
    for each in texts:
        text = text.replace(_squeezed(each), "", 1)
    return replace(expected, text=text)


def _without_commentary(expected: Reading, recording: Recording, reply: Reply) -> Reading:
    items = (item for item in reply.turn.native if item.get("phase") == "commentary")
    return _without(
        expected, [dig_text(part, "text") for item in items for part in dig_list(item, "content")]
    )


def _without_remarks(expected: Reading, recording: Recording, reply: Reply) -> Reading:
    def is_remark(block: Json, following: Json) -> bool:
        is_search = (following.get("type"), following.get("name")) == ("server_tool_use", "web_search")
        return is_search and not block.get("citations")

    blocks = reply.turn.native
    return _without(expected, [dig_text(a, "text") for a, b in pairwise(blocks) if is_remark(a, b)])


def _without_links(expected: Reading, recording: Recording, reply: Reply) -> Reading:
    text = expected.text
    for source in reply.sources:
        text = re.sub(rf"\(\[[^\]]*\]\({re.escape(source.url)}\)\)", "", text)
    return replace(expected, text=text)


def _with_tool_use(expected: Reading, recording: Recording, reply: Reply) -> Reading:
    counts = re.findall(r'"total_tool_use_tokens":\s*(\d+)', recording.body)
    if not counts or expected.input_tokens is None:
        return expected
    return replace(expected, input_tokens=expected.input_tokens + int(counts[-1]))


def _with_unknown_usage(expected: Reading, recording: Recording, reply: Reply) -> Reading:
    is_uncounted = expected.input_tokens == expected.output_tokens == 0
    return replace(expected, input_tokens=None, output_tokens=None) if is_uncounted else expected


# An expectation is the provider's raw text and counts. Each rule names a way in which ours differ.
CORRECTIONS: dict[str, Callable[[Reading, Recording, Reply], Reading]] = {
    "The expected text holds a message that the provider marks as commentary.": _without_commentary,
    "The expected text holds a remark that the model made just before a search.": _without_remarks,
    "The expected text holds citation links, which become numbered marks and sources.": _without_links,
    "The expected input leaves out Gemini's tool-use tokens, which its total counts.": _with_tool_use,
    "The expected counts are all zero, which is taken as unknown and not as free.": _with_unknown_usage,
}
