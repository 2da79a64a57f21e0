"""A logged call as one reader may see it."""

import json
import zlib
from decimal import Decimal
from functools import cached_property
from typing import Any

from catalog.common.money import plain
from catalog.common.text import storable
from finops.identity.actors import Actor
from finops.models import Tenant
from routing.call_log.retention import kept_texts
from routing.gateway.chat.codec import ChatCodec
from routing.gateway.codec import Codec
from routing.gateway.conversation import Conversation
from routing.gateway.errors import Refusal
from routing.gateway.fields import document_in
from routing.gateway.messages.codec import MessagesCodec
from routing.gateway.responses.codec import ResponsesCodec
from routing.gateway.responses.storage import History
from routing.models import Attempt
from routing.models.calls import CallText, LoggedCall
from routing.router.outputs import reason
from routing.runs.transcripts.recording import prompt_as_json
from routing.wording import say

Json = dict[str, Any]


def row_as_json(row: LoggedCall) -> Json:
    """All that is logged of a call, but its text."""
    labels = ("tenant", "user", "end_user", "job_code", "format", "asked_model", "model", "outcome")
    return {
        "id": row.pk,
        "started_at": row.started_at.isoformat(),
        "milliseconds": row.milliseconds,
        **{name: getattr(row, name) for name in labels},
        "streamed": row.is_streamed,
        "cost_usd": plain(row.cost),
        "replay_of": row.replay_of or None,
        **dict.fromkeys(("error", "reused_from", "saved_usd", "personal_data")),
        **{name: value for name, value in _loaded(row.details).items() if name != "mark"},
    }


class CallReport:
    def __init__(self, actor: Actor, row: LoggedCall) -> None:
        self.row, self.details = row, _loaded(row.details)
        self.may_read = row.tenant in actor.readable_tenants

    @cached_property
    def tenant(self) -> Tenant:
        return Tenant.objects.get(name=self.row.tenant)

    @cached_property
    def text(self) -> CallText | None:
        return kept_texts(self.tenant).filter(pk=self.row.pk).first() if self.may_read else None

    @cached_property
    def body(self) -> str:
        return zlib.decompress(self.text.body).decode() if self.text and self.text.body else ""

    @cached_property
    def conversation(self) -> Conversation | None:
        """None unless the body is kept, and is a sound call to a model that writes."""
        if not self.body or self.row.format == "embeddings":
            return None
        try:
            return Conversation(self._codec(document_in(self.body.encode())), self.row.tenant)
        except Refusal:
            return None

    @cached_property
    def prompt(self) -> Json | None:
        return prompt_as_json(self.conversation.request) if self.conversation else None

    @property
    def reply(self) -> Json | None:
        """The stored answer, or the last that a model gave."""
        given = (each for each in reversed(self._said) if each and each["stop"] != "error")
        return self._ending.get("reply") or next(given, None)

    @property
    def error(self) -> Json | None:
        error = self.details.get("error")
        return error and {**error, "message": error["message"] or self._ending.get("error")}

    @property
    def saved(self) -> Decimal | None:
        return Decimal(saved) if (saved := self.details.get("saved_usd")) else None

    @property
    def personal_data_note(self) -> str:
        """What was done about personal data on its way out, in words."""
        action, _colon, kinds = self.details.get("personal_data", "").partition(": ")
        return action and say(reason(f"personal_data_{action}", kinds=kinds.split(", ")))

    @property
    def attempts(self) -> list[Json]:
        """Each with what its provider `said` of a failure, where that may be read."""
        rows = self.details["attempts"]
        said = self._said or [None] * len(rows)
        return [{**row, "said": reply and reply["detail"]} for row, reply in zip(rows, said, strict=True)]

    @property
    def shown_attempts(self) -> list[Json]:
        return [
            {
                **each,
                "label": Attempt.Outcome(each["outcome"]).label,
                "cost": Decimal(each["cost_usd"]) if "cost_usd" in each else None,
            }
            for each in self.attempts
        ]

    def as_json(self) -> Json:
        text = {"body": self.body or None, "reply": self.reply}
        return {**row_as_json(self.row), "error": self.error, "attempts": self.attempts, **text}

    @cached_property
    def _ending(self) -> Json:
        return _loaded(zlib.decompress(self.text.ending)) if self.text else {}

    @property
    def _said(self) -> list[Json | None]:
        said = self._ending.get("attempts", [])
        return said if len(said) == len(self.details["attempts"]) else []

    def _codec(self, document: Json) -> Codec:
        if self.row.format == "responses":
            return ResponsesCodec(document, History(self.row.tenant).items_of)
        return MessagesCodec(document) if self.row.format == "messages" else ChatCodec(document)


def _loaded(written: str | bytes) -> Json:
    """An error may repeat a caller's words, with characters that no page can hold."""
    return json.loads(written, object_hook=lambda found: {name: _safe(each) for name, each in found.items()})


def _safe(value: object) -> object:
    return storable(value) if isinstance(value, str) else value
