"""From the `model` that a caller names to the endpoints to try. A call is routed as a plan of one task."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple, get_args

from django.utils.translation import gettext as _

from catalog import health
from catalog.specs import Target
from catalog.wire.fit import as_told, media_kinds, refused
from catalog.wire.vocabulary import AnyEffort, Effort, Media
from finops.ceilings.headroom import headroom_by_scope
from finops.metering.quotes import prompt_bytes
from routing.gateway.conversation import Conversation
from routing.gateway.errors import Refusal, bad_field
from routing.gateway.names import UNTYPED, models_named, named_profile, type_named
from routing.gateway.snapshots import Snapshot
from routing.history import digest
from routing.history.situations import situation_of, with_local_sight
from routing.policy.versions import Stamp, policy_of
from routing.router.access import Access, Profile
from routing.router.chains import Chain, effective_chain
from routing.router.complexity import assess, effort_for
from routing.router.fitness import Fitness
from routing.router.gates import Gates
from routing.router.headroom import Headroom
from routing.router.inputs import PlanTask, Resources, Situation
from routing.router.outputs import Option
from routing.router.policy import Complexity, Policy, TaskTypeSpec
from routing.router.records import History
from routing.router.sizes import output_size

UNTYPED_ON_THE_WEB = UNTYPED.model_copy(update={"web": True})
NO_RESOURCES = Resources()
EFFORTS = get_args(AnyEffort)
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


class Ask(NamedTuple):
    """All of a call that its type's chain depends on."""

    type_name: str
    web: bool
    complexity: Complexity
    media_kinds: frozenset[str]


@dataclass(frozen=True)
class Route:
    task_type: TaskTypeSpec
    effort: AnyEffort | None
    options: list[Option]

    @property
    def type_name(self) -> str:
        return "" if self.task_type.name == UNTYPED.name else self.task_type.name


def route_for(conversation: Conversation, snapshot: Snapshot) -> Route:
    request, policy = conversation.request, snapshot.policy
    aliases, media = models_named(conversation.call.model, policy), request.media
    summed_at = None if aliases else digest.if_recent(snapshot.summed_at, policy.rules)
    access = Access(policy, _situation(snapshot, aliases, digest.summed_at(summed_at), media))
    task_type = _type_for(conversation, aliases, policy)
    question = "" if aliases else conversation.question[:CHARACTERS_ASSESSED]
    task = PlanTask(
        "call",
        task_type.name,
        question,
        max_output_tokens=request.max_output_tokens or None,
        schema=request.schema,
        resources=Resources(media=media) if media else NO_RESOURCES,
    )
    complexity = assess(task, task_type, 0, policy.rules)[0] if question else task_type.complexity
    effort, situation = effort_for(task_type, complexity), access.situation

    if is_named := bool(aliases):
        profile, must_search = named_profile(aliases, task_type, access), False
    else:
        reach = situation.configured, situation.barred_providers, situation.barred_vendors
        ask = Ask(task_type.name, task_type.web, complexity, media_kinds(media))
        profile, chain = _chain(snapshot.version, summed_at, *reach, (*situation.local_sight.items(),), ask)
        aliases, must_search = chain.aliases, chain.must_search
    sized_for = SIZED_AS.get(request.effort, effort)
    output = output_size(task, situation.history.calibrated(task_type), sized_for, policy.rules)
    fitness = Fitness(task, profile, access, must_search, prompt_bytes(request), output)
    options = _able(_in_order(fitness, aliases, snapshot), conversation, situation.local_sight)
    if not is_named and request.effort not in (None, *BELOW_LOW):
        options = [option for option in options if option.target.endpoint.takes_effort] or options
    # A model that is named keeps its own default, which may be cheaper than ours.
    return Route(task_type, request.effort or (None if is_named else effort), options)


def _situation(
    snapshot: Snapshot, named: tuple[str, ...], records: History, media: tuple[Media, ...]
) -> Situation:
    """For a call that names its models, it knows of their providers alone."""
    policy, known = snapshot.policy, snapshot.conditions
    theirs = {target.provider.name for alias in named for target in policy.targets_by_alias[alias]}
    providers = map(policy.provider_by_name.__getitem__, theirs) if named else policy.providers
    situation = situation_of(health.snapshot(providers, keyring=known.keyring), known.bars, records)
    return with_local_sight(situation, policy) if media else situation


def _type_for(conversation: Conversation, named: tuple[str, ...], policy: Policy) -> TaskTypeSpec:
    searches = conversation.request.search is not None
    if not named:
        task_type = type_named(conversation.call.model, searches, policy, conversation.tenant)
        return task_type.model_copy(update={"web": True}) if searches else task_type
    unasked = (any(t.may_search_unasked for t in policy.targets_by_alias[alias]) for alias in named)
    return UNTYPED_ON_THE_WEB if searches or all(unasked) else UNTYPED


@lru_cache(maxsize=512)
def _chain(
    version: Stamp,
    summed_at: datetime | None,
    configured: frozenset[str],
    barred_providers: frozenset[str],
    barred_vendors: frozenset[str],
    sight: tuple[tuple[str, bool | None], ...],
    ask: Ask,
) -> tuple[Profile, Chain]:
    """A task type's chain. It reads nothing but its arguments, so what is remembered cannot be stale."""
    policy, records = policy_of(version), digest.summed_at(summed_at)
    situation = Situation(
        configured, barred_providers, barred_vendors, history=records, local_sight=dict(sight)
    )
    access, task_type = Access(policy, situation), policy.type_by_name[ask.type_name]
    gate = Gates(policy, "moderate").verdict(ask.type_name, ask.complexity)
    task_type = task_type.model_copy(update={"web": ask.web})
    profile = Profile(task_type, ask.complexity, gate.open_vendors, media_kinds=ask.media_kinds)
    chain = effective_chain(profile, access)
    if ask.media_kinds and not chain.aliases:  # So that the refusal can say what its models lack.
        chain = effective_chain(replace(profile, media_kinds=frozenset()), access)
    return profile, chain


def _in_order(fitness: Fitness, aliases: tuple[str, ...], snapshot: Snapshot) -> list[Option]:
    """Here headroom only puts a provider last that is near its ceiling, so it is read only if one may be."""
    options, least = list(map(fitness.before_money, fitness.targets(aliases))), snapshot.least_headroom
    providers = {option.target.provider.name for option in options}
    if len(providers) < 2 or least is None or max([each.quote.full_hold for each in options]) <= least:
        return options
    left = headroom_by_scope(snapshot.conditions.bars.name, providers, None)
    # A refusal is left to the door, where it is exact and raises the alert.
    ordered = fitness.in_trying_order(aliases, Headroom(left))
    return [replace(o, unfit=None) if o.unfit and o.unfit.kind == "budget" else o for o in ordered]


def effort_at(target: Target, effort: AnyEffort | None) -> AnyEffort | None:
    """The nearest effort that the endpoint takes."""
    if effort in BELOW_LOW:
        return target.endpoint.lowest_effort
    return effort and min(effort, target.endpoint.highest_effort, key=EFFORTS.index)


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
    if at_work := conversation.endpoint_at_work:
        options.sort(key=lambda option: option.target.key != at_work)
    return options


def _cannot_carry(lack: str, conversation: Conversation) -> Refusal:
    why = {
        "pictures": _("%(model)s cannot see pictures."),
        "picture_url": _("%(model)s takes no picture by its address. Send the picture itself."),
        "pdfs": _("%(model)s cannot read PDFs."),
    }.get(lack, _("%(model)s cannot honour this field."))
    words = {"model": conversation.call.model}
    return bad_field(conversation.name_of(lack), why % words, "unsupported_parameter")
