"""The work that is sent, the simulated replies to it, and the providers' bill for each call."""

import json
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from enum import Enum, auto
from itertools import cycle, islice
from typing import Any

from geo_site.demo.providers import Answer, Prompt, ReceivedCall, default_author

Json = dict[str, Any]
# Whom a call is for, as the ledger names it: a job code, and a task's place in its run.
Owner = tuple[str, str]

TASKS_A_RUN = 10
RUNS_BETWEEN_CANCELS = 20
TYPES = ("analysis", "writing", "summarization", "code", "research")
TASK_SECONDS, STREAM_SECONDS = 0.4, 1.0
MARK = re.compile(r"Job ((?:run|stream)-\d+)\.(\d*)\n")
JUDGES: Owner = ("", "")
# In a plan that adapts: the places of the copies, and those of the draft and its check.
COPIES, DONE_TWICE = ("8", "9", "10"), ("3", "4")
REDONE = "A redone answer."


class Kind(Enum):
    PLAIN = auto()
    ADAPTIVE = auto()
    OVERNIGHT = auto()
    CANCELLED = auto()


@dataclass
class Job:
    """A run or a stream, with what its client has seen of it."""

    code: str
    was_under_a_blow: bool = field(default=False, kw_only=True)


@dataclass
class Run(Job):
    kind: Kind
    is_overnight: bool = False
    id: str = ""
    retries: int = 0
    report: Json = field(default_factory=dict)

    def order(self) -> Json:
        links = _adaptive_links(self.code) if self.kind is Kind.ADAPTIVE else _random_links(self.code)
        if self.kind is Kind.CANCELLED:  # So that it cannot end before the cancel arrives.
            links[0]["sign_off"] = True
        tasks = [
            {"id": place, "type": "analysis", "description": f"Job {self.code}.{place}", **link}
            for place, link in enumerate(links, 1)
        ]
        plan = {"request": "A benchmark", "tasks": tasks}
        return {"plan": plan, "approve": True, "job_code": self.code, "overnight": self.is_overnight}

    def answers_due(self, place: str) -> int:
        return 2 if self.kind is Kind.ADAPTIVE and place in DONE_TWICE else 1


@dataclass
class Stream(Job):
    format: str
    leaves: bool
    text: str = ""
    is_whole: bool = False


@dataclass(frozen=True, slots=True)
class Charge:
    owner: Owner
    provider: str
    reply_id: str
    amount: Decimal
    is_batch: bool = False

    @classmethod
    def of(cls, call: ReceivedCall) -> "Charge":
        return cls(owner_of(call.prompt), call.provider, call.reply_id, call.billed, call.is_batch)


def runs_for(tasks: int) -> Iterator[Run]:
    """Runs that hold this many tasks. Those that will be cancelled come on top."""
    kinds = list(islice(cycle([Kind.ADAPTIVE, Kind.OVERNIGHT, Kind.PLAIN]), -(-tasks // TASKS_A_RUN)))
    for number, kind in enumerate(kinds):
        yield Run(f"run-{number}", kind, kind is Kind.OVERNIGHT)
        cancels, rest = divmod(number, RUNS_BETWEEN_CANCELS)
        if not rest:
            yield Run(f"run-{len(kinds) + cancels}", Kind.CANCELLED, cancels % 2 == 1)


def owner_of(prompt: Prompt) -> Owner:
    mark = None if "score" in _fields_of(prompt) else MARK.search(prompt.text)
    return (mark[1], mark[2]) if mark else JUDGES


def text_for(owner: Owner) -> str:
    """It names its owner, so that an answer in the wrong place shows."""
    return f"The answer to {owner[0]}, place {owner[1] or 0}. " * 20


def answer(longest_seconds: float, prompt: Prompt) -> Answer:
    """The first task of the first runs takes the longest, to outlast a freeze."""
    if (owner := owner_of(prompt)) == JUDGES:
        return default_author(prompt)
    text = text_for(owner) + (REDONE if "<previous_answer>" in prompt.text else "")
    if "items" in _fields_of(prompt):
        text = json.dumps({"items": COPIES})
    elif "passed" in _fields_of(prompt):
        text = json.dumps({"passed": REDONE in prompt.text, "problems": "Do it again."})
    is_first = owner in (("run-0", "1"), ("run-2", "1"))
    seconds = longest_seconds if is_first else TASK_SECONDS if owner[1] else STREAM_SECONDS
    return Answer(text, seconds=seconds)


def _fields_of(prompt: Prompt) -> Json:
    return dict((prompt.schema or {}).get("properties", {}))


def _adaptive_links(code: str) -> list[Json]:
    """A list, its three copies, a draft that its check sends back once, and a sign-off."""
    return [
        {},
        {"for_each": 1, "at_most": len(COPIES), "description": f"Job {code}.{{item}}"},
        {"depends_on": [2]},
        {"checks": 3, "sign_off": True},
        {"depends_on": [4]},
        {},
        {},
    ]


def _random_links(code: str) -> list[Json]:
    chance = random.Random(code)
    return [
        {"type": chance.choice(TYPES), "depends_on": [n for n in range(1, place) if chance.random() < 0.15]}
        for place in range(1, TASKS_A_RUN + 1)
    ]
