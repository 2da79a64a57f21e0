"""Prices one task on each endpoint, says which are unfit, and puts them in the order to try."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, groupby

from catalog.specs import Target
from catalog.wire.fit import media_kinds
from finops.metering.media_tokens import BYTES_PER_TOKEN, media_tokens
from finops.metering.quotes import Quote, Shape
from routing.router.access import Access, Profile
from routing.router.headroom import Headroom
from routing.router.inputs import PlanTask
from routing.router.outputs import Option, Unfit, reason
from routing.router.repeats import ONCE, Times
from routing.router.sizes import OutputSize, cap_on, prompt_fits


@dataclass
class Fitness:
    """Prices and orders a task's options, for preview and execution alike, so that they agree."""

    task: PlanTask
    profile: Profile
    access: Access
    must_search: bool
    prompt_bytes: int
    output: OutputSize
    calls: Times = ONCE
    spare_bytes: int = 0
    _before_money: dict[str, Option] = field(default_factory=dict, init=False)

    def in_trying_order(self, aliases: Iterable[str], headroom: Headroom) -> Iterator[Option]:
        """The options in the order to try, priced only as they are needed. Nothing overtakes a pin."""
        for _, group in groupby(aliases, key=lambda alias: alias == self.task.model):
            at_ceiling = set()
            put_last = []
            for target in self.targets(group):
                option = self.judge(target, headroom)
                if not _is_lasting(option) and headroom.is_at_provider_ceiling(option.quote):
                    at_ceiling.add(target.provider.name)
                if option.unfit is None and target.provider.name in at_ceiling:
                    put_last.append(replace(option, is_put_last=True))
                else:
                    yield option
            yield from put_last

    def targets(self, aliases: Iterable[str]) -> Iterator[Target]:
        return chain.from_iterable(map(self.access.callable_targets, aliases))

    def judge(self, target: Target, headroom: Headroom) -> Option:
        """Price an endpoint and say why it is unfit. Of several causes, it gives the longest-lasting."""
        option = self.before_money(target)
        if not _is_lasting(option) and (scope := headroom.scope_that_refuses(option.quote)):
            why = reason("no_headroom", scope=scope, needs=option.quote.smallest_hold)
            return Option(target, option.quote, Unfit(why, "budget"))
        return option

    def before_money(self, target: Target) -> Option:
        """What `judge` gives where there is no ceiling."""
        option = self._before_money.get(target.key)
        if option is None:
            size = self._bytes_at(target)
            unfit = self._lasting_cause(target, size) or self._passing_cause(target)
            option = self._before_money[target.key] = Option(target, self._quote(target, size), unfit)
        return option

    def _quote(self, target: Target, size: int) -> Quote:
        cap = cap_on(target.model, size, self.output)
        will_search = self.profile.task_type.web and target.endpoint.can_search
        shape = Shape(
            prompt_bytes=self.prompt_bytes,
            typical_output=self.output.typical,
            cap=cap,
            lowest_cap=min(self.output.lowest_cap, cap),
            searches=self.access.policy.rules.search_steps if will_search else 0,
            has_schema=self.task.schema is not None,
            media=self.task.resources.media,
            spare_bytes=self.spare_bytes,
        )
        if self.access.situation.is_overnight:
            target = target.in_a_batch(searches=will_search)
        return Quote(target, shape, self.access.situation.bill_history.get(target.key))

    def _bytes_at(self, target: Target) -> int:
        """The prompt's size there, with its media counted as text of as many tokens."""
        media = self.task.resources.media
        return self.prompt_bytes + (media_tokens(target, media).likely * BYTES_PER_TOKEN if media else 0)

    def _lasting_cause(self, target: Target, size: int) -> Unfit | None:
        model = target.model
        if why := self.access.bar_on(target) or self.access.rule_against(model.alias, self.profile):
            return Unfit(why, "lasting")
        if self.task.only and not target.provider.is_local and self.access.policy.is_local(model.alias):
            return Unfit(reason("stays_local"), "lasting")
        if (media := self.task.resources.media) and (why := self.access.blind_to(target, media_kinds(media))):
            return Unfit(why, "lasting")
        if self.must_search and not target.endpoint.can_search:
            return Unfit(reason("cannot_search"), "lasting")
        if not prompt_fits(model, size, self.output):
            return Unfit(reason("prompt_too_long", tokens=model.context_tokens), "lasting")
        return None

    def _passing_cause(self, target: Target) -> Unfit | None:
        situation, provider = self.access.situation, target.provider.name
        if provider in situation.out_of_route:
            why = reason("out_of_route", provider=provider, cause=situation.out_of_route[provider])
            return Unfit(why, "account")
        if target.key in situation.open_breakers:
            return Unfit(reason("breaker_open"), "transient")
        if provider in situation.rate_limited or target.key in situation.rate_limited:
            return Unfit(reason("rate_limited"), "transient")
        return None


def best_of(options: Iterable[Option]) -> Option | None:
    """The first fit option; else the first worth waiting for; else the first that only lacks money."""
    waiting = unaffordable = None
    for option in options:
        if option.unfit is None:
            return option
        if option.unfit.kind == "budget":
            unaffordable = unaffordable or option
        elif option.unfit.kind != "lasting":
            waiting = waiting or option
    return waiting or unaffordable


def led_by(alias: str, aliases: Iterable[str], pin: str | None) -> tuple[str, ...]:
    """The order in which execution takes the steps once `alias` is approved."""
    return tuple(dict.fromkeys((pin or alias, alias, *aliases)))


def _is_lasting(option: Option) -> bool:
    return option.unfit is not None and option.unfit.kind == "lasting"
