"""The log of gateway calls, and the answers that wait to be reused."""

import os
import time
from datetime import datetime

from django.db import models
from django.db.models import F, Q
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from catalog.fields import MoneyField
from finops.identity.actors import KEY_NAME, key_prefix
from finops.models.ledger import LONGEST_END_USER, LONGEST_JOB_CODE

LONGEST_MODEL = 200
ID_LENGTH = 36


def new_request_id() -> str:
    """Ids sort by time, so that the log needs no index of dates."""
    return f"req_{time.time_ns() // 1000:014x}{os.urandom(9).hex()}"


def first_id_at(moment: datetime) -> str:
    return f"req_{max(0, round(moment.timestamp() * 10**6)):014x}"


class LoggedCall(models.Model):
    """One request to the gateway. It holds nothing of a prompt, an answer or a provider's words."""

    class Outcome(models.TextChoices):
        OK = "ok", _("answered")
        REUSED = "reused", _("reused answer")
        TRUNCATED = "truncated", _("cut at the output cap")
        REFUSED = "refused", _("refused")
        FAILED = "failed", _("failed")
        CEILING = "ceiling", _("over a ceiling")
        RATE_LIMITED = "rate_limited", _("over the key's rate")
        BAD_REQUEST = "bad_request", _("bad request")
        NO_MODEL = "no_model", _("no model available")
        DENIED = "denied", _("not allowed")
        UNFINISHED = "unfinished", _("not finished")

    id = models.CharField(max_length=ID_LENGTH, primary_key=True)
    started_at = models.DateTimeField()
    milliseconds = models.PositiveIntegerField()
    # As in the ledger.
    tenant = models.CharField(max_length=50)
    user = models.CharField(max_length=150)
    end_user = models.CharField(max_length=LONGEST_END_USER)
    job_code = models.CharField(max_length=LONGEST_JOB_CODE)

    format = models.CharField(max_length=12)
    is_streamed = models.BooleanField()
    # The name that the caller gave, and the model that was called last, if any.
    asked_model = models.CharField(max_length=LONGEST_MODEL)
    model = models.CharField(max_length=LONGEST_MODEL)
    outcome = models.CharField(max_length=12, choices=Outcome)
    cost = MoneyField()
    # JSON of the attempts, the error and what a reused answer saved: all that nobody searches by.
    details = models.TextField()
    replay_of = models.CharField(max_length=ID_LENGTH)

    class Meta:
        # A plain call that is answered enters only the first three. Of two that fit a search, SQLite takes
        # the later, so the narrower come last.
        indexes = [
            models.Index(fields=["tenant", "id"], name="calls_by_tenant"),
            *(
                models.Index(fields=["tenant", column, "id"], name=f"calls_by_{column}", condition=condition)
                for column, condition in {
                    "user": None,
                    "asked_model": None,
                    "model": ~Q(model=F("asked_model")),
                    "end_user": ~Q(end_user=""),
                    "job_code": ~Q(job_code=""),
                    "outcome": ~Q(outcome="ok"),
                    "replay_of": ~Q(replay_of=""),
                }.items()
            ),
        ]

    def get_absolute_url(self) -> str:
        return reverse("call", args=[self.pk])

    @property
    def caller(self) -> str:
        """The key's name, or else its start. For a replay, the person."""
        return KEY_NAME.sub("", self.user).strip() or key_prefix(self.user)


class CallText(models.Model):
    """What was said in a call, for a tenant that keeps it."""

    id = models.CharField(max_length=ID_LENGTH, primary_key=True)
    tenant = models.CharField(max_length=50)
    # When the prompt came. A replay's text has that of the call which it repeats, and goes with it.
    asked_at = models.DateTimeField()
    body = models.BinaryField()  # Compressed. Empty for a replay, and where it was too large.
    ending = models.BinaryField()  # Compressed JSON: the answer, the error and what each provider said.

    class Meta:
        indexes = [models.Index(fields=["tenant", "asked_at"], name="call_text_by_age")]


class StoredAnswer(models.Model):
    """The answer to one exact call of one tenant, or the lease of the call that is getting it."""

    digest = models.CharField(max_length=64, primary_key=True)
    # The id of the request that got it, or is getting it.
    request_id = models.CharField(max_length=ID_LENGTH)
    created_at = models.DateTimeField(db_index=True)
    lease_until = models.DateTimeField(null=True)
    content = models.BinaryField(null=True)  # Encrypted, under a key that takes the call itself to make.
