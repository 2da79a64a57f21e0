"""How long a task's prompt and answer are."""

import json
from dataclasses import dataclass
from math import ceil

from catalog.specs import ModelSpec
from catalog.wire.vocabulary import Effort
from finops.metering.quotes import BYTES_PER_TOKEN
from routing.router.inputs import PlanTask
from routing.router.policy import RulesSpec, TaskTypeSpec

FRAMING_BYTES = 600
# English takes a little less and Portuguese a little more.
TOKENS_PER_WORD = 1.5
# Code and tables: some servers refuse a call whose real prompt and cap together pass the context.
BYTES_PER_DENSE_TOKEN = 3


@dataclass(frozen=True)
class OutputSize:
    """The size of an answer in tokens, before any model's limits."""

    typical: int
    cap: int
    lowest_cap: int

    @property
    def likely(self) -> int:
        return min(self.typical, self.cap)


def output_size(
    task: PlanTask, task_type: TaskTypeSpec, effort: Effort, rules: RulesSpec, cap_factor: int = 1
) -> OutputSize:
    cap = task_type.output_cap_tokens
    if task.words:
        typical = ceil(task.words * TOKENS_PER_WORD)
        cap = max(cap, 2 * typical)
    else:
        typical = ceil(
            task_type.typical_output_tokens * (rules.high_effort_factor if effort == "high" else 1)
        )
    if task.max_output_tokens:
        return OutputSize(typical, task.max_output_tokens, task.max_output_tokens)
    return OutputSize(typical, cap * cap_factor, ceil(rules.lowest_cap_factor * typical))


def own_prompt_bytes(task: PlanTask, task_type: TaskTypeSpec) -> int:
    """The prompt without the request and the dependencies' outputs."""
    schema = "" if task.schema is None else json.dumps(task.schema)
    return (
        FRAMING_BYTES
        + task.resources.extra_bytes
        + byte_length(task_type.instructions + task.description + schema)
    )


def byte_length(text: str) -> int:
    # JSON can carry half of a surrogate pair, which is no reason to fail here.
    return len(text.encode(errors="replace"))


def prompt_fits(model: ModelSpec, prompt_bytes: int, output: OutputSize) -> bool:
    return prompt_bytes <= longest_prompt_bytes(model, output)


def longest_prompt_bytes(model: ModelSpec, output: OutputSize) -> int:
    return (model.context_tokens - _least_room(model, output)) * BYTES_PER_TOKEN


def cap_on(model: ModelSpec, prompt_bytes: int, output: OutputSize) -> int:
    room = max(model.context_tokens - prompt_bytes // BYTES_PER_DENSE_TOKEN, _least_room(model, output))
    return min(output.cap, model.max_output_tokens, room)


def _least_room(model: ModelSpec, output: OutputSize) -> int:
    """Room for a likely answer; a small model need spare only a quarter of its context."""
    return max(1, min(output.typical, output.cap, model.max_output_tokens, model.context_tokens // 4))
