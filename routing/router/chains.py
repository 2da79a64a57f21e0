"""From the written chain to the effective one."""

from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property

from catalog.common.money import ZERO
from catalog.specs import ModelSpec
from routing.router.access import Access, Profile
from routing.router.history import by_history
from routing.router.inputs import PlanTask
from routing.router.ladder import Step, laddered
from routing.router.outputs import PinRefused, Reason, reason
from routing.router.policy import Policy


@dataclass(frozen=True)
class Dropped:
    alias: str
    why: Reason
    # The steps that stood before it, whose choice its absence does not explain.
    behind: frozenset[str]


@dataclass(frozen=True)
class Chain:
    steps: tuple[Step, ...]
    dropped: tuple[Dropped, ...]
    # A web type, and some usable model can search: one that cannot is then unfit.
    must_search: bool

    @cached_property
    def aliases(self) -> tuple[str, ...]:
        return tuple(step.alias for step in self.steps)


def effective_chain(profile: Profile, access: Access) -> Chain:
    ranked = laddered(profile, access)
    steps: list[Step] = []
    dropped = []
    for step in by_history(ranked, profile.task_type, access.policy.rules, access.situation.history):
        if why := access.obstacle(step.alias, profile):
            dropped.append(Dropped(step.alias, why, frozenset(each.alias for each in steps)))
        else:
            steps.append(step)

    searchers = able_to_search(profile, access)
    able = searchers or [model for model in access.policy.models if not access.obstacle(model.alias, profile)]
    steps += _stand_ins(steps, able, _primary(ranked, profile, access), access)
    return Chain(_second_from_another_vendor(steps, access.policy), tuple(dropped), bool(searchers))


def able_to_search(profile: Profile, access: Access) -> list[ModelSpec]:
    """The usable models that can search. None for a type that does not use the web."""
    return [
        model
        for model in (access.policy.models if profile.task_type.web else ())
        if access.can_search(model.alias, profile.media_kinds) and not access.obstacle(model.alias, profile)
    ]


def with_pin(chain: Chain, task: PlanTask, profile: Profile, access: Access) -> Chain:
    if not (pin := task.model):
        return chain
    # A listed type allows the models that the router chooses for it, and not whichever is pinned.
    if why := access.obstacle(pin, profile) or access.off_a_list(pin):
        raise PinRefused(reason("pin_refused", task=task.id, model=pin, why=why))
    if task.only:
        return pin_alone(pin, chain.must_search, profile, access)
    behind = (step for step in chain.steps if step.alias != pin)
    dropped = tuple(replace(each, behind=each.behind | {pin}) for each in chain.dropped)
    return Chain((Step(pin, reason("from_pin", model=pin)), *behind), dropped, chain.must_search)


def pin_alone(pin: str, must_search: bool, profile: Profile, access: Access) -> Chain:
    """The chain of a task marked `only`. If its model cannot search, it goes without the web."""
    step = Step(pin, reason("from_only_pin", model=pin))
    return Chain((step,), (), must_search and access.can_search(pin, profile.media_kinds))


def may_open_together(first: ModelSpec, second: ModelSpec, policy: Policy) -> bool:
    return first.vendor != second.vendor or {first.alias, second.alias} == set(policy.rules.same_vendor_pair)


def _primary(ranked: list[Step], profile: Profile, access: Access) -> ModelSpec | None:
    permitted = (step.alias for step in ranked if not access.rule_against(step.alias, profile))
    return next((access.policy.model_by_alias[alias] for alias in permitted), None)


def _stand_ins(
    steps: list[Step], able: list[ModelSpec], primary: ModelSpec | None, access: Access
) -> list[Step]:
    present = {step.alias for step in steps}
    # A step that cannot search takes up no place, or three of them would leave a web type with nothing.
    missing = access.policy.rules.filled_chain_steps - sum(model.alias in present for model in able)
    if missing <= 0:
        return []
    wants_economy = primary is not None and primary.tier == "economy"
    primary_price = (access.price(primary.alias) if primary else None) or ZERO

    def unlikeness(model: ModelSpec) -> tuple[bool, Decimal]:
        price = access.price(model.alias) or ZERO
        return (model.tier == "economy") != wants_economy, abs(price - primary_price)

    others = sorted((model for model in able if model.alias not in present), key=unlikeness)
    return [Step(model.alias, reason("from_stand_in", model=model.alias)) for model in others[:missing]]


def _second_from_another_vendor(steps: list[Step], policy: Policy) -> tuple[Step, ...]:
    models = [policy.model_by_alias[step.alias] for step in steps]
    if len(steps) > 2 and not may_open_together(models[0], models[1], policy):
        for position, model in enumerate(models):
            if model.vendor != models[0].vendor:
                return steps[0], steps[position], *steps[1:position], *steps[position + 1 :]
    return tuple(steps)
