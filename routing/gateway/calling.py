"""Walks one gateway call down its chain. Its tries live in memory."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta
from decimal import Decimal
from functools import partial

from django.db import transaction

from catalog.common.money import ZERO
from catalog.common.resumable import Resumable
from catalog.specs import Target
from catalog.wire.fit import fit
from catalog.wire.vocabulary import OpenRouterOptions, Reply, Request, Search
from finops.metering.callers import GATEWAY
from finops.metering.conditions import Conditions
from finops.metering.door import screened
from finops.metering.orders import Order, Settled
from finops.metering.sending import Sends
from finops.metering.walk import Send
from finops.privacy.screening import summary
from routing.calls.chain import ChainWalk
from routing.gateway import originals, tool_ids
from routing.gateway.answers import answer_of
from routing.gateway.checks import check_calls_are_answered, checked_reply
from routing.gateway.choosing import BELOW_LOW, effort_at, route_for
from routing.gateway.codec import NO_LIMIT, Answer, Opening
from routing.gateway.conversation import Conversation
from routing.gateway.feed import Feed, Live, Tell
from routing.gateway.patience import Patience
from routing.gateway.recording import Record
from routing.gateway.snapshots import Snapshot
from routing.gateway.verdicts import failure_of, headroom_held, no_answer
from routing.router.outputs import Option

ANY_SEARCH = Search(NO_LIMIT)


@dataclass(frozen=True)
class Replied:
    reply: Reply
    endpoint: str
    feed: Feed
    cost: Decimal = ZERO  # Of every attempt.


class GatewayCall:
    def __init__(
        self, conversation: Conversation, record: Record, snapshot: Snapshot, patience: Patience | None = None
    ) -> None:
        check_calls_are_answered(conversation.call)
        self.conversation, self.asked, self.policy = conversation, conversation.request, snapshot.policy
        self.route, self.patience = route_for(conversation, snapshot), patience or Patience()
        self.record, self.labels = record, record.labels
        if type_name := self.route.type_name:
            self.labels = replace(self.labels, task_type=type_name)
        # For the first attempt. Each later one reads its own.
        self._conditions: Conditions | None = snapshot.conditions
        # A provider has this call, or an identical one whose answer it will share.
        self.is_under_way = False
        # Runs on the call's thread, before the caller has the answer's end.
        self.on_answer: Callable[[Answer], object] | None = None

    def answer(self, tell: Tell | None = None) -> Resumable[Answer]:
        """Get the answer. Once `tell` has been told anything, there is no falling back."""
        replied = yield from self._reply(tell)
        self.record.close()
        feed = replied.feed
        answer = answer_of(replied.reply, self.asked, feed.opening, feed.searches, replied.cost)
        if sealed := self._sealed(replied):
            answer = replace(answer, sealed=sealed)
        answer = feed.finish(answer) if tell else answer
        if self.on_answer:
            self.on_answer(answer)
        return answer

    def _reply(self, tell: Tell | None) -> Resumable[Replied]:
        walk, cost = ChainWalk(GATEWAY, self.route.options, self.policy), ZERO
        last: tuple[Settled, Feed] | None = None
        sends = Sends(walk)
        while move := (yield from sends.next()):
            if attempt := (yield from self._attempt(walk, move, tell)):
                last, cost = attempt, cost + attempt[0].cost
                if attempt[1].has_spoken:
                    break

        if walk.queued_for:
            raise headroom_held(walk.queued_for)
        if last is None:
            raise no_answer(walk, None)
        settled, feed = last
        if isinstance(settled.result, Reply) and settled.result.stop != "invalid":
            return Replied(settled.result, settled.target.key, feed, cost)
        if not feed.has_spoken:
            raise no_answer(walk, settled)
        feed.flush()
        raise failure_of(settled)

    def _attempt(
        self, walk: ChainWalk, move: Send, tell: Tell | None
    ) -> Resumable[tuple[Settled, Feed] | None]:
        """Call one endpoint. None if the door turned the call away."""
        target = move.target
        option, has_fallback = walk.option(target), walk.has_fallback_for(target)
        request, shape = self._request(option, has_fallback), option.quote.shape
        lease = timedelta(seconds=self.policy.rules.lease_seconds)
        known, self._conditions = self._conditions, None
        sizes = shape.typical_output, shape.lowest_cap
        order = screened(
            Order(target, request, self.labels, *sizes, walk.ticket, move.bypass, lease, conditions=known)
        )
        dropped = self._dropped(target, request)
        names = dict.fromkeys([*map(self.conversation.name_of, dropped), *self.conversation.call.dropped])
        opening = Opening(
            tool_ids.new_ref(),
            target.model.alias,
            target.provider.name,
            (*names,),
            option.quote.likely_input,
            summary([order.screening]),
        )
        live = self._live(target, request, dropped, has_fallback) if tell else Live()
        feed = Feed(opening, request.stop, live, tell or id)
        check, keep = partial(checked_reply, request), partial(self._keep_settled, feed)
        callbacks = {"on_held": lambda _: transaction.on_commit(self._note_under_way), "on_event": feed.hear}
        answer = yield from self.record.send(walk, move, order, check, keep, **callbacks)
        return (answer, feed) if isinstance(answer, Settled) else None

    def _note_under_way(self) -> None:
        self.is_under_way = True

    def _request(self, option: Option, has_fallback: bool) -> Request:
        target, shape, kind, asked = option.target, option.quote.shape, self.route.task_type, self.asked
        effort = effort_at(target, self.route.effort)
        wanted = asked.search or ANY_SEARCH
        steps = min(wanted.max_steps or shape.searches, shape.searches)
        # OpenAI refuses a summary to an account that it has not verified, so there it must be asked for.
        offers_reasoning = asked.effort not in (None, *BELOW_LOW) and target.provider.dialect != "openai"
        limit = self.patience.limit_at(target, effort, option.quote.likely_input) if has_fallback else None
        return replace(
            self.conversation.request_for(target),
            max_output_tokens=shape.cap,
            effort=effort,
            search=Search(steps, kind.social, wanted.scope) if steps else None,
            openrouter=OpenRouterOptions(
                kind.openrouter_sort, kind.openrouter_allow_fallbacks, kind.openrouter_nitro
            ),
            show_reasoning=asked.show_reasoning
            or (offers_reasoning and self.conversation.call.welcomes_reasoning),
            first_event_seconds=limit,
        )

    def _dropped(self, target: Target, request: Request) -> list[str]:
        """The caller's hints that this endpoint goes without. Those that the gateway added do not count."""
        asked, has_marks = self.asked, self.conversation.has_cache_marks
        is_asked = {
            "effort": asked.effort,
            "show_reasoning": asked.show_reasoning,
            "cache": has_marks,
            "search_limit": asked.search and asked.search.max_steps,
        }
        lost = fit(target.provider.dialect, target.engine, request).dropped
        unmarked = ["cache"] if has_marks and target.model.vendor != "anthropic" else []
        return [name for name in (*lost, *unmarked) if is_asked.get(name, True)]

    def _live(self, target: Target, request: Request, dropped: list[str], has_fallback: bool) -> Live:
        """An answer that must be checked, or have its citations placed, is sent only once it is whole."""
        if (
            self.patience.holds_back
            or request.schema is not None
            or request.must_call_a_tool
            or request.search
        ):
            return Live()
        has_schemas = any(tool.strict for tool in request.tools)
        may_break_them = has_schemas and (target.provider.dialect == "chat" or "strict" in dropped)
        return Live(True, calls=not may_break_them, reasoning=self.asked.show_reasoning or not has_fallback)

    def _keep_settled(self, feed: Feed, settled: Settled) -> None:
        if isinstance(settled.result, Reply):
            self._keep(Replied(settled.result, settled.target.key, feed))

    def _keep(self, replied: Replied) -> None:
        """Store what the next turn will need. It runs in the entry's transaction."""
        if not self.conversation.call.stores_nothing and (original := self._original(replied)):
            originals.keep(replied.feed.opening.ref, original, self.conversation.tenant)

    def _sealed(self, replied: Replied) -> str:
        original = self._original(replied) if self.conversation.call.stores_nothing else None
        return originals.seal(original, self.conversation.tenant) if original else ""

    def _original(self, replied: Replied) -> originals.Original | None:
        """The reply as its provider wrote it, if the next turn will need that."""
        reply, conversation = replied.reply, self.conversation
        if reply.stop == "invalid" or not reply.turn.native:
            return None
        has_reasoned = reply.reasoning or any(usage.reasoning for usage in reply.bill.usages)
        if not (reply.turn.tool_calls or (conversation.call.keeps_reasoning and has_reasoned)):
            return None
        text = answer_of(reply, self.asked, replied.feed.opening, (), ZERO).text
        return originals.Original(replied.endpoint, conversation.digest, replace(reply.turn, text=text))
