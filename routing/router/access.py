"""Which models a task may use at all, whatever their health and the money left."""

from dataclasses import dataclass
from decimal import Decimal
from itertools import filterfalse

from catalog.specs import Target
from catalog.wire.fit import as_told, media_kinds, media_not_taken
from routing.router.inputs import PlanTask, Situation
from routing.router.outputs import Reason, reason
from routing.router.policy import Complexity, Policy, TaskTypeSpec
from routing.router.prices import comparison_price


@dataclass(frozen=True)
class Profile:
    """All that a task's chain depends on, a pin apart. Approval fixes it."""

    task_type: TaskTypeSpec
    complexity: Complexity
    open_vendors: tuple[str, ...]
    is_off_the_web: bool = False
    media_kinds: frozenset[str] = frozenset()

    @classmethod
    def of(
        cls, task: PlanTask, task_type: TaskTypeSpec, complexity: Complexity, open_vendors: tuple[str, ...]
    ) -> "Profile":
        given = task.resources
        if given.is_off_the_web:
            task_type = task_type.model_copy(update={"web": False})
        return cls(task_type, complexity, open_vendors, given.is_off_the_web, media_kinds(given.media))


class Access:
    """The catalog as one tenant finds it, with the keys that are set. It lasts for one routing."""

    def __init__(self, policy: Policy, situation: Situation) -> None:
        self.policy = policy
        self.situation = situation
        self._prices: dict[str, Decimal | None] = {}
        self._callable: dict[str, tuple[Target, ...]] = {}
        self._usable: dict[str, tuple[Target, ...]] = {}

    def callable_targets(self, alias: str) -> tuple[Target, ...]:
        """The model's endpoints that have a key and a price, barred ones included."""
        if alias not in self._callable:
            targets, configured = self.policy.targets_by_alias.get(alias, ()), self.situation.configured
            self._callable[alias] = tuple(
                [t for t in targets if t.provider.name in configured and t.is_priced]
            )
        return self._callable[alias]

    def usable_targets(self, alias: str) -> tuple[Target, ...]:
        if alias not in self._usable:
            self._usable[alias] = tuple(filterfalse(self.bar_on, self.callable_targets(alias)))
        return self._usable[alias]

    def usable_vendors(self) -> set[str]:
        models = self.policy.models
        return {each.vendor for each in models if each.status == "active" and self.usable_targets(each.alias)}

    def can_search(self, alias: str, kinds: frozenset[str] = frozenset()) -> bool:
        """Whether it can search at an endpoint that takes these kinds of media."""
        targets = self.usable_targets(alias)
        return any(target.endpoint.can_search and not self.blind_to(target, kinds) for target in targets)

    def blind_to(self, target: Target, kinds: frozenset[str]) -> Reason | None:
        """Why this endpoint cannot be shown these kinds of media."""
        if not kinds:
            return None
        if self.situation.files_stay_here and not target.provider.is_local:
            return reason("files_stay_here")
        engine = as_told(target.engine, self.situation.local_sight.get(target.key))
        lacking = media_not_taken(target.provider.dialect, engine, kinds)
        if "pictures" in lacking:
            return reason("cannot_see")
        return reason("cannot_read_pdf" if "pdfs" in lacking else "cannot_fetch_picture") if lacking else None

    def price(self, alias: str) -> Decimal | None:
        if alias not in self._prices:
            model = self.policy.model_by_alias.get(alias)
            self._prices[alias] = comparison_price(model, self.policy.rules) if model else None
        return self._prices[alias]

    def bar_on(self, target: Target) -> Reason | None:
        if not (self.situation.barred_vendors or self.situation.barred_providers):
            return None
        for vendor in target.vendors_reached:
            if vendor in self.situation.barred_vendors:
                return reason("vendor_barred", vendor=vendor)
        for provider in target.providers_reached:
            if provider in self.situation.barred_providers:
                return reason("provider_barred", provider=provider)
        return None

    def rule_against(self, alias: str, profile: Profile) -> Reason | None:
        """Why the policy itself keeps this model from such a task."""
        model = self.policy.model_by_alias.get(alias)
        if model is None:
            return reason("not_in_catalog")
        if model.dimensions:
            return reason("model_embeds")
        if model.status != "active":
            return reason("model_retired" if model.status == "retired" else "model_candidate")
        if model.tier == "economy" and profile.task_type.prose:
            return reason("economy_in_prose")
        if model.tier == "frontier" and model.vendor not in profile.open_vendors:
            return reason("behind_closed_gate")
        if profile.is_off_the_web and any(t.may_search_unasked for t in self.policy.targets_by_alias[alias]):
            return reason("may_search_unasked")
        return self.off_a_list(alias, profile.task_type.name)

    def off_a_list(self, *names: str) -> Reason | None:
        """Why the run's key may use none of these models or types."""
        is_off = any(allowed.isdisjoint(names) for allowed in self.situation.key_lists)
        return reason("not_for_this_key") if is_off else None

    def obstacle(self, alias: str, profile: Profile) -> Reason | None:
        """Why such a task cannot use this model: a rule, its media, a bar, or no price or key."""
        if rule := self.rule_against(alias, profile):
            return rule
        if usable := self.usable_targets(alias):
            if not profile.media_kinds:
                return None
            causes = [self.blind_to(target, profile.media_kinds) for target in usable]
            return causes[0] if all(causes) else None
        if barred := self.callable_targets(alias):
            return self.bar_on(barred[0])
        providers = (target.provider.name for target in self.policy.targets_by_alias[alias])
        return reason("not_configured" if self.situation.configured.isdisjoint(providers) else "no_price")
