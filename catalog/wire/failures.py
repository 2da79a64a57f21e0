"""Classes a provider's error by its body first and its status second.

The status alone misleads: an empty account is 400 at Anthropic, 429 at OpenAI and 401 at Perplexity.
"""

import html
import re
from dataclasses import dataclass, replace
from typing import Any, Literal

from catalog.wire.clouds import CLOUDS
from catalog.wire.clouds.base import Fault
from catalog.wire.http_messages import HttpResponse
from catalog.wire.retry_after import retry_after
from catalog.wire.shapes import Garbled, dig, dig_list, dig_text, parse
from catalog.wire.vocabulary import Connection, Dialect, Failure

Kind = Literal["transient", "account", "request"]

# Further on, a message may quote the prompt, and a prompt must not be able to bench an account.
WORDING_CHARACTERS = 300

BILLING_CODES = {
    "api_key_spend_limit_exceeded",
    "billing_error",
    "billing_not_active",
    "credit_balance_exhausted",
    "enforced_spend_limit_reached",
    "insufficient_quota",
    "organization_spend_limit_exceeded",
    "organization_usage_limit_exceeded",
    "payment_required",
    "project_spend_limit_exceeded",
}
BILLING_WORDING = re.compile(
    r"credit balance is too low|reached your specified (\w+ )?api usage limits"
    r"|prepayment credits are depleted|used all available credits|reached its monthly spending limit"
    r"|doesn't have any credits"
)
KEY_CODES = {
    "api_key_invalid",
    "api_key_service_blocked",
    "authentication",
    "authentication_error",
    "invalid_api_key",
    "permission_error",
    "unauthenticated",
}
KEY_WORDING = re.compile(
    r"(incorrect|invalid) api key|api key (not valid|expired)|key limit exceeded"
    r"|(api key|team|organization|consumer)( \S+)? (is|was|has been) (disabled|blocked|suspended)"
    r"|api key was reported as leaked|api has not been used in project"
)
TOO_LONG_CODES = {"context_length_exceeded", "exceed_context_size_error", "request_too_large"}
TOO_LONG_WORDING = re.compile(
    r"(prompt|input) is too long|maximum (context|prompt|model) length|exceeds the maximum number of tokens"
    r"|exceeds the (available )?context (size|window|length)"
)
PASSING_CODES = {
    "openrouter_in_flight_budget",
    "overloaded_error",
    "provider_overloaded",
    "provider_unavailable",
    "quota_exceeded",
    "rate_limit_error",
    "rate_limit_exceeded",
    "request_rate_limit_exceeded",
    "resource_exhausted",
    "server_is_overloaded",
    "slow_down",
    "timeout",
    "unavailable",
}
POLICY_CODES = {
    "bio_policy",
    "blocklist",
    "content_filter",
    "content_policy_violation",
    "cyber_policy",
    "data_inspection_failed",
    "invalid_prompt",
    "misalignment_policy_violation",
    "prohibited_content",
    "recitation",
    "refusal",
    "safety",
    "spii",
}
POLICY_WORDING = re.compile(
    r"content violates|safety_check_type|(input|prompt|content|request) was flagged"
    r"|content (filtering|management) policy|content exists risk|inappropriate content"
)
UNKNOWN_MODEL_CODES = {"model_not_found", "not_found_error"}
BAD_REQUEST_CODES = {"invalid_argument", "invalid_request", "invalid_request_error", "parameter_unknown"}


@dataclass(frozen=True)
class Complaint:
    """What an error body says, in whichever provider's shape."""

    message: str
    codes: frozenset[str]
    inner_status: int | None
    error: Any

    @classmethod
    def of(cls, body: Any) -> "Complaint":
        body = body[0] if isinstance(body, list) and body else body
        error = dig(body, "error") if isinstance(dig(body, "error"), dict) else body
        names = [
            *(dig_text(error, field) for field in ("type", "code", "status")),
            dig_text(error, "details", "error_code"),
            dig_text(error, "metadata", "error_type"),
            dig_text(error, "metadata", "limit_source"),
            *(dig_text(detail, "reason") for detail in dig_list(error, "details")),
        ]
        code = dig(error, "code")
        others = (dig_text(body, field) for field in ("error", "detail", "Message"))
        return cls(
            message=dig_text(error, "message") or next(filter(None, others), ""),
            codes=frozenset(name.lower().replace("-", "_") for name in names if name),
            inner_status=code if isinstance(code, int) and 400 <= code < 600 else None,
            error=error,
        )

    @property
    def is_content_policy(self) -> bool:
        was_moderated = dig(self.error, "metadata", "flagged_input") is not None
        return bool(self.codes & POLICY_CODES) or was_moderated or self._anyone_says(POLICY_WORDING)

    @property
    def is_too_long(self) -> bool:
        return bool(self.codes & TOO_LONG_CODES) or self._anyone_says(TOO_LONG_WORDING)

    def says_of_its_own(self, wording: re.Pattern[str], sent: bytes) -> bool:
        """Words that the request also holds may be its echo."""
        said = wording.search(self._opening)
        return said is not None and said[0] not in sent.decode("utf-8", "replace").lower()

    @property
    def _opening(self) -> str:
        return self.message[:WORDING_CHARACTERS].lower()

    def _anyone_says(self, wording: re.Pattern[str]) -> bool:
        # OpenRouter passes its upstream's words on in `raw`.
        return any(map(wording.search, (self._opening, dig_text(self.error, "metadata", "raw").lower())))


def rejection(connection: Connection, response: HttpResponse) -> Failure:
    """An error status, which comes before any work."""
    status = response.status
    complaint = _complaint_in(response.error_body)
    if aws_code := response.headers.get("x-amzn-ErrorType"):
        complaint = replace(complaint, codes=complaint.codes | {aws_code.partition(":")[0].lower()})
    kind, lacks_model = _diagnosis(connection, complaint, status, response.sent)
    wait = retry_after(response.headers, complaint.error)
    gone_at_once = status >= 500 if wait is None else wait <= connection.blip_seconds
    words = "The base URL redirects, and redirects are not followed." if 300 <= status < 400 else ""
    return Failure(
        kind,
        f"HTTP {status}: {words or complaint.message or response.reason}",
        status=status,
        surely_free=True,
        blip=kind == "transient" and gone_at_once,
        retry_after=wait,
        prompt_too_long=kind == "request" and (complaint.is_too_long or status == 413),
        is_refusal=complaint.is_content_policy,
        lacks_model=lacks_model,
    )


def error_in_reply(
    connection: Connection, complaint: Complaint, response: HttpResponse | None, generated: bool
) -> Failure:
    """An error inside a 200. Only a refusal that came before any work is surely free."""
    response = response or HttpResponse(200, "OK", {})  # A batch's result has none of its own.
    kind, lacks_model = _diagnosis(connection, complaint, complaint.inner_status, response.sent)
    if kind == "request" and generated and not complaint.is_too_long:
        kind = "transient"  # The request was good enough to start on.
    return Failure(
        kind,
        complaint.message or f"The provider reported an error: {', '.join(sorted(complaint.codes)) or '?'}",
        status=200,
        surely_free=(kind != "transient" or lacks_model) and not generated,
        retry_after=retry_after(response.headers, complaint.error),
        prompt_too_long=kind == "request" and complaint.is_too_long,
        lacks_model=lacks_model,
    )


def _diagnosis(
    connection: Connection, complaint: Complaint, status: int | None, sent: bytes
) -> tuple[Kind, bool]:
    """The kind, and whether a cloud account lacks the model.

    That counts as transient, so that the model's next endpoint is tried, and this one's breaker opens.
    """
    fault = _cloud_fault(connection, complaint, sent)
    if fault == "no_model":
        return "transient", True
    return fault or _kind(connection.dialect, complaint, status, sent), False


def _cloud_fault(connection: Connection, complaint: Complaint, sent: bytes) -> Fault | None:
    if not connection.cloud or complaint.is_content_policy:
        return None
    cloud = CLOUDS[connection.cloud]
    for words, fault in cloud.wordings.items():
        if complaint.says_of_its_own(re.compile(words), sent):
            return fault
    return next((fault for code, fault in cloud.faults.items() if code in complaint.codes), None)


def _kind(dialect: Dialect, complaint: Complaint, status: int | None, sent: bytes) -> Kind:
    codes = complaint.codes
    if complaint.is_content_policy:
        return "request"
    if "openrouter_in_flight_budget" in codes:  # A 402 that passes by itself.
        return "transient"
    if codes & BILLING_CODES or complaint.says_of_its_own(BILLING_WORDING, sent):
        return "account"
    if status == 429 or codes & PASSING_CODES:
        return "transient"
    if complaint.is_too_long or codes & UNKNOWN_MODEL_CODES:
        return "request"
    billing_is_off = dialect == "gemini" and "failed_precondition" in codes
    if billing_is_off or codes & KEY_CODES or complaint.says_of_its_own(KEY_WORDING, sent):
        return "account"
    if status is None:
        return "request" if codes & BAD_REQUEST_CODES else "transient"
    # Not a 403 alone: a filter or a firewall sends that for what one prompt says.
    if status in (401, 402):
        return "account"
    return "request" if 400 <= status < 500 and status != 408 else "transient"


def _complaint_in(body: bytes) -> Complaint:
    try:
        return Complaint.of(parse(body))
    except Garbled:
        text = body.decode("utf-8", "replace").strip()
        if text.startswith("<"):
            title = re.search(r"<title>([^<]*)", text, re.IGNORECASE)
            text = html.unescape(title[1]) if title else ""
        return Complaint.of({"message": text})
