"""What a caller may give as `model`, and what each name stands for."""

from contextlib import suppress
from difflib import get_close_matches

from django.utils.translation import gettext as _

from catalog.common.errors import Problem
from catalog.specs import Target
from finops.metering.conditions import bars_of
from finops.metering.embeddings import callable_targets
from finops.models import Tenant
from retrieval.embedding import local_models
from routing.gateway.errors import Refusal
from routing.history.situations import situation_without_money
from routing.policy.key_lists import allowed_by
from routing.router.access import Access, Profile
from routing.router.model_ids import normal
from routing.router.policy import AUTO, Policy, TaskTypeSpec
from routing.router.records import History
from routing.wording import say

OWNER = "geo-orchestrator"
# What `auto` stands for, while the policy has these types.
GENERAL_TYPE, WEB_TYPE = "analysis", "research"
# Gives its sizes to a call that names a model, and so has no type.
UNTYPED = TaskTypeSpec(name="gateway", summary="-", instructions="-", chain=())
LONGEST_NAME = 200
NEAREST_SHOWN = 3


def models_named(name: str, policy: Policy) -> tuple[str, ...]:
    """The aliases that a model group, an alias or a provider's id stands for. None for any other name."""
    if name == AUTO or name in policy.type_by_name:
        return ()
    if group := policy.group_by_name.get(name):
        return group.chain
    alias = policy.alias_by_id.get(normal(name[:LONGEST_NAME]))
    return (alias,) if alias else ()


def check_is_listed(name: str, listed: frozenset[str], policy: Policy) -> None:
    """Refuse a name that a key's list lacks, or whose fallbacks it lacks."""
    allowed = allowed_by(listed, policy)
    if name not in listed and not allowed.issuperset(models_named(name, policy) or [name]):
        message = _("This key may not use “%(name)s”. It may use: %(names)s.")
        words = {"name": name[:LONGEST_NAME], "names": ", ".join(sorted(listed))}
        raise Refusal(403, "model_not_allowed", message % words, "model")


def only_listed(owners: dict[str, str], listed: frozenset[str], policy: Policy) -> dict[str, str]:
    allowed = allowed_by(listed, policy)
    return {name: owner for name, owner in owners.items() if name in allowed or not listed}


def type_named(name: str, wants_the_web: bool, policy: Policy, tenant: str) -> TaskTypeSpec:
    if name in policy.type_by_name:
        return policy.type_by_name[name]
    if name in local_models.EMBEDDERS:
        raise _writes_no_text(name)
    if name != AUTO:
        raise unknown_model(name, policy, tenant)
    alike = (kind for kind in policy.task_types if kind.web == wants_the_web and not kind.bulk)
    usual = policy.type_by_name.get(WEB_TYPE if wants_the_web else GENERAL_TYPE)
    return usual or next(alike, policy.task_types[0])


def named_profile(aliases: tuple[str, ...], task_type: TaskTypeSpec, access: Access) -> Profile:
    """The profile of a call that names its models, which the frontier gates do not overrule."""
    if access.policy.model_by_alias[aliases[0]].dimensions:
        raise _writes_no_text(aliases[0])
    profile = Profile(task_type, "medium", tuple(access.policy.model_by_alias[a].vendor for a in aliases))
    obstacles = [why for alias in aliases if (why := access.obstacle(alias, profile))]
    if len(obstacles) < len(aliases):
        return profile
    message = " ".join(
        _("%(model)s cannot be used: %(why)s.") % {"model": alias, "why": say(why)}
        for alias, why in zip(aliases, obstacles, strict=True)
    )
    if obstacles[0]["code"].endswith("_barred"):
        raise Refusal(403, "model_barred", message, "model")
    raise Refusal(404, "model_not_found", message, "model")


def embedder_named(name: str, policy: Policy, tenant: str) -> list[Target]:
    """The endpoints of a hosted embedding model that this tenant may use."""
    aliases = models_named(name, policy)
    if not (aliases or name == AUTO or name in policy.type_by_name):
        raise unknown_model(name, policy, tenant)
    if not (aliases and policy.model_by_alias[aliases[0]].dimensions):
        message = _("%(model)s is not an embedding model. These are: %(names)s.")
        words = {"model": name, "names": ", ".join(embedders_on_offer(policy, tenant)) or "-"}
        raise Refusal(400, "model_not_supported", message % words, "model")
    return _embedding_endpoints(aliases[0], policy, bars_of(tenant))


def _embedding_endpoints(alias: str, policy: Policy, bars: Tenant) -> list[Target]:
    try:
        targets = callable_targets(alias, bars.name, policy)
    except Problem as problem:
        raise Refusal(404, "model_not_found", str(problem), "model") from None
    if allowed := [target for target in targets if not bars.is_barred_from(target)]:
        return allowed
    words = {"model": alias, "why": _("the tenant is barred from it")}
    raise Refusal(403, "model_barred", _("%(model)s cannot be used: %(why)s.") % words, "model")


def _writes_no_text(name: str) -> Refusal:
    message = _("%(model)s is an embedding model. Use it at POST /v1/embeddings.") % {"model": name}
    return Refusal(400, "model_not_supported", message, "model")


def all_on_offer(policy: Policy, tenant: str) -> dict[str, str]:
    return names_on_offer(policy, tenant) | embedders_on_offer(policy, tenant)


def embedders_on_offer(policy: Policy, tenant: str) -> dict[str, str]:
    """The embedding models and their groups that this tenant may use, each with its owner."""
    bars, models = bars_of(tenant), {}
    for model in (model for model in policy.models if model.dimensions):
        with suppress(Refusal):
            _embedding_endpoints(model.alias, policy, bars)
            models[model.alias] = model.vendor
    may_fetch = local_models.may_download()
    local = [name for name, model in local_models.EMBEDDERS.items() if may_fetch or model.is_here]
    return _with_groups(models, policy) | dict.fromkeys(local, OWNER)


def names_on_offer(policy: Policy, tenant: str) -> dict[str, str]:
    """The types, groups and aliases that this tenant may chat with, each with its owner."""
    access = Access(policy, situation_without_money(policy, bars_of(tenant), History()))
    models = {
        model.alias: model.vendor
        for model in policy.models
        if not access.obstacle(model.alias, Profile(UNTYPED, "medium", (model.vendor,)))
    }
    return dict.fromkeys([AUTO, *policy.type_by_name], OWNER) | _with_groups(models, policy)


def _with_groups(models: dict[str, str], policy: Policy) -> dict[str, str]:
    groups = [group.name for group in policy.model_groups if not models.keys().isdisjoint(group.chain)]
    unshadowed = {alias: vendor for alias, vendor in models.items() if alias not in policy.group_by_name}
    return dict.fromkeys(groups, OWNER) | unshadowed


def owner_of(name: str, policy: Policy, tenant: str) -> str:
    """The owner of any name that this tenant may use, a provider's id included."""
    offered = all_on_offer(policy, tenant)
    if found := next((each for each in (name, *models_named(name, policy)) if each in offered), None):
        return offered[found]
    raise unknown_model(name, policy, tenant)


def unknown_model(name: str, policy: Policy, tenant: str) -> Refusal:
    """A 404 that gives the nearest names which the tenant may use."""
    name, offered = name[:LONGEST_NAME], all_on_offer(policy, tenant)
    known = {each: alias for each, alias in policy.alias_by_id.items() if alias in offered}
    known |= {each.lower(): each for each in offered}
    close = get_close_matches(normal(name), known, n=len(known))
    message = _("There is no model or task type “%(name)s”. GET /v1/models lists them.") % {"name": name}
    if nearest := list(dict.fromkeys(known[each] for each in close))[:NEAREST_SHOWN]:
        message += " " + _("Nearest: %(names)s.") % {"names": ", ".join(nearest)}
    return Refusal(404, "model_not_found", message, "model")
