"""A gateway call of a key that reuses answers."""

from dataclasses import replace

from catalog.common.resumable import Resumable
from catalog.wire.tagging import tagged, untagged
from catalog.wire.vocabulary import AssistantTurn, Reply, Request, ToolResult
from routing.gateway import tool_ids
from routing.gateway.answer_store import AnswerStore, Stored
from routing.gateway.calling import GatewayCall, Replied
from routing.gateway.codec import Opening
from routing.gateway.conversation import Conversation
from routing.gateway.feed import Feed, Live, Tell
from routing.gateway.patience import Patience
from routing.gateway.recording import Record
from routing.gateway.snapshots import Snapshot


class ReusingCall(GatewayCall):
    def __init__(
        self,
        conversation: Conversation,
        record: Record,
        snapshot: Snapshot,
        patience: Patience,
        store: AnswerStore,
    ) -> None:
        super().__init__(conversation, record, snapshot, patience)
        self.store = store

    def _reply(self, tell: Tell | None) -> Resumable[Replied]:
        if self.asked.search or any(option.quote.shape.searches for option in self.route.options):
            return (yield from super()._reply(tell))
        with (yield from self.store.turn(self._identity(), on_wait=self._note_under_way)) as stored:
            if stored:
                return self._again(stored, tell)
            replied = yield from super()._reply(tell)
            if _is_reusable(replied.reply) and not replied.feed.searches:
                self.store.keep([vars(replied.feed.opening), tagged(replied.reply), replied.endpoint])
            return replied

    def _identity(self) -> object:
        """All of the call but how it is delivered and labelled, with the reasoning that goes back."""
        unlabelled = replace(self.conversation.call, stream=False, end_users={}, job_code=None, refs={})
        fields = {name: value for name, value in vars(unlabelled).items() if name != "request"}
        return fields, _with_numbered_calls(self.asked), self.conversation.digest

    def _again(self, stored: Stored, tell: Tell | None) -> Replied:
        first, reply, endpoint = stored.content
        opening = Opening(**first | {"ref": tool_ids.new_ref(), "dropped": tuple(first["dropped"])})
        replied = Replied(untagged(reply), endpoint, Feed(opening, self.asked.stop, Live(), tell or id))
        with self.store.entering(stored, self.labels, replied.reply):
            self._keep(replied)
        return replied


def _with_numbered_calls(request: Request) -> Request:
    """A hit's tool calls get new ids, which must not keep the next turn from being a hit too."""
    numbers: dict[str, int] = {}

    def numbered(call_id: str) -> str:
        return f"#{numbers.setdefault(call_id, len(numbers))}" if tool_ids.ref_in(call_id) else f"={call_id}"

    turns = list(request.turns)
    for at, turn in enumerate(turns):
        if isinstance(turn, ToolResult):
            turns[at] = replace(turn, call_id=numbered(turn.call_id))
        elif isinstance(turn, AssistantTurn):
            turns[at] = replace(
                turn, tool_calls=tuple(replace(c, id=numbered(c.id)) for c in turn.tool_calls)
            )
    return replace(request, turns=tuple(turns))


def _is_reusable(reply: Reply) -> bool:
    has_searched = reply.sources or any(usage.searches for usage in reply.bill.usages)
    return reply.stop in ("end", "tools") and not has_searched
