"""From the `model` that a caller names to the endpoints to try. A call is routed as a plan of one task."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import get_args

from django.utils.translation import gettext as _

from catalog.common import sql
from catalog.specs import Target
from catalog.wire.fit import as_told, refused
from catalog.wire.vocabulary import AnyEffort, Effort
from finops.ceilings.headroom import headroom_by_scope
from finops.metering.conditions import bars_of
from finops.metering.quotes import Shape
from routing.gateway.conversation import Conversation
from routing.gateway.errors import Refusal, bad_field
from routing.gateway.names import UNTYPED, models_named, named_profile, type_named
from routing.history.digest import history
from routing.history.situations import situation_without_money, with_local_sight
from routing.policy.versions import policy_at
from routing.router.access import Access, Profile
from routing.router.chains import effective_chain
from routing.router.complexity import assess, effort_for
from routing.router.fitness import Fitness
from routing.router.gates import Gates
from routing.router.headroom import Headroom
from routing.router.inputs import PlanTask, Resources
from routing.router.outputs import Option
from routing.router.policy import Policy, TaskTypeSpec
from routing.router.records import History
from routing.router.sizes import output_size

LATEST_VERSION = "SELECT number, created_at FROM routing_policyversion ORDER BY number DESC LIMIT 1"
# How much of a question is read to judge its complexity.
CHARACTERS_ASSESSED = 4000
BELOW_LOW = ("none", "minimal")
SIZED_AS: dict[AnyEffort | None, Effort] = {
    "none": "low",
    "minimal": "low",
    "low": "low",
    "medium": "medium",
    "high": "high",
    "xhigh": "high",
    "max": "high",
}


@dataclass(frozen=True)
class Route:
    task_type: TaskTypeSpec
    effort: AnyEffort | None
    options: list[Option]

    @property
    def type_name(self) -> str:
        return "" if self.task_type.name == UNTYPED.name else self.task_type.name


def policy_now() -> Policy:
    """The current policy, read without the ORM."""
    return _policy_of(*sql.rows(LATEST_VERSION)[0])


@lru_cache(maxsize=1)
def _policy_of(number: int, created_at: object) -> Policy:
    return policy_at(number)


def route_for(conversation: Conversation, policy: Policy) -> Route:
    name, request = conversation.call.model, conversation.request
    aliases = models_named(name, policy)
    is_named = bool(aliases)
    records = History() if is_named else history(policy.rules)
    situation = situation_without_money(policy, bars_of(conversation.tenant), records)
    media = request.media
    access = Access(policy, with_local_sight(situation, policy) if media else situation)
    wants_the_web = request.search is not None
    task_type = UNTYPED if is_named else type_named(name, wants_the_web, policy, conversation.tenant)
    unasked = (any(t.may_search_unasked for t in policy.targets_by_alias[alias]) for alias in aliases)
    if wants_the_web or (is_named and all(unasked)):
        task_type = task_type.model_copy(update={"web": True})
    question = "" if is_named else conversation.question[:CHARACTERS_ASSESSED]
    cap = request.max_output_tokens or None
    task = PlanTask(
        "call",
        task_type.name,
        question,
        max_output_tokens=cap,
        schema=request.schema,
        resources=Resources(media=media),
    )
    complexity, _signals = assess(task, task_type, 0, policy.rules)
    effort = effort_for(task_type, complexity)

    if is_named:
        profile, must_search = named_profile(aliases, task_type, access), False
    else:
        gate = Gates(policy, "moderate").verdict(task_type.name, complexity)
        profile = Profile.of(task, task_type, complexity, gate.open_vendors)
        chain = effective_chain(profile, access)
        if media and not chain.aliases:  # So that the refusal can say what its models lack.
            chain = effective_chain(replace(profile, media_kinds=frozenset()), access)
        aliases, must_search = chain.aliases, chain.must_search
    size = Shape.of(request, typical_output=1, lowest_cap=1).prompt_bytes
    sized_for = SIZED_AS.get(request.effort, effort)
    output = output_size(task, access.situation.history.calibrated(task_type), sized_for, policy.rules)
    fitness = Fitness(task, profile, access, must_search, size, output)
    # Here headroom only puts providers in order, so with one of them it is not read.
    providers = {target.provider.name for target in fitness.targets(aliases)}
    left = headroom_by_scope(conversation.tenant, providers, None) if len(providers) > 1 else {}
    options = list(fitness.in_trying_order(aliases, Headroom(left)))
    options = _able(options, conversation, access.situation.local_sight)
    if not is_named and request.effort not in (None, *BELOW_LOW):
        options = [option for option in options if option.target.endpoint.takes_effort] or options
    # A model that is named keeps its own default, which may be cheaper than ours.
    return Route(task_type, request.effort or (None if is_named else effort), options)


def effort_at(target: Target, effort: AnyEffort | None) -> AnyEffort | None:
    """The nearest effort that the endpoint takes."""
    if effort in BELOW_LOW:
        return target.endpoint.lowest_effort
    return effort and min(effort, target.endpoint.highest_effort, key=get_args(AnyEffort).index)


def _able(
    options: list[Option], conversation: Conversation, sight: Mapping[str, bool | None]
) -> list[Option]:
    """The options that can carry the whole request, led by the one that awaits its tool results."""
    request = conversation.request
    if request.tools or request.search or request.prefill or request.media:
        targets = (option.target for option in options)
        lacks = [refused(t.provider.dialect, as_told(t.engine, sight.get(t.key)), request) for t in targets]
        if lacks and all(lacks):
            raise _cannot_carry(lacks[0][0], conversation)
        options = [option for option, lack in zip(options, lacks, strict=True) if not lack]
    # Money is left to the door, whose refusal is exact and raises the alert.
    able = (replace(o, unfit=None) if o.unfit and o.unfit.kind == "budget" else o for o in options)
    at_work = conversation.endpoint_at_work
    return sorted(able, key=lambda option: option.target.key != at_work)


def _cannot_carry(lack: str, conversation: Conversation) -> Refusal:
    why = {
        "pictures": _("%(model)s cannot see pictures."),
        "picture_url": _("%(model)s takes no picture by its address. Send the picture itself."),
        "pdfs": _("%(model)s cannot read PDFs."),
    }.get(lack, _("%(model)s cannot honour this field."))
    words = {"model": conversation.call.model}
    return bad_field(conversation.name_of(lack), why % words, "unsupported_parameter")
