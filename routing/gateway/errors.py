"""What the gateway says when it has no answer."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import Error as DatabaseFault
from django.utils.translation import gettext as _

from catalog.common.errors import BadInput, Problem
from catalog.common.outages import RETRY_SECONDS, Outage, outage_behind
from finops.identity.keys import KeyProblem

TYPES = {
    401: "authentication_error",
    402: "insufficient_quota",
    403: "permission_error",
    429: "rate_limit_error",
}

log = logging.getLogger(__name__)


class Refusal(Problem):
    def __init__(
        self, status: int, code: str, message: str, param: str | None = None, retry_after: int | None = None
    ) -> None:
        super().__init__(message)
        self.status, self.code, self.param, self.retry_after = status, code, param, retry_after

    @classmethod
    def of(cls, error: Exception) -> "Refusal":
        if isinstance(error, Refusal):
            return error
        if isinstance(error, KeyProblem):
            return cls(error.status, error.code, str(error), retry_after=getattr(error, "retry_after", None))
        outage = outage_behind(error)
        log.error("A gateway call broke: %s", error, exc_info=None if outage else error)
        if outage or isinstance(error, DatabaseFault):
            return cls.during(outage or Outage.DOWN)
        return cls(500, "internal_error", _("The gateway failed. Its log has the cause."))

    @classmethod
    def during(cls, outage: Outage) -> "Refusal":
        return cls(503, "database_unavailable", outage.message, retry_after=RETRY_SECONDS)

    def as_json(self) -> dict[str, Any]:
        """The error in OpenAI's shape."""
        kind = TYPES.get(self.status, "invalid_request_error" if self.status < 500 else "server_error")
        return {"error": {"message": str(self), "type": kind, "param": self.param, "code": self.code}}


def bad_field(name: str, why: str, code: str = "invalid_value") -> Refusal:
    return Refusal(400, code, f"{name}: {why}", name)


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Turn bad input inside the block into a 400 that names this field."""
    try:
        yield
    except BadInput as problem:
        raise bad_field(name, str(problem)) from None
