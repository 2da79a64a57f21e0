"""What a settled call means for its task. This commits together with the ledger entry."""

from django.utils import timezone

from catalog.common import sql
from catalog.wire.vocabulary import Failure, Reply
from finops.metering.orders import Settled
from finops.metering.settlement import outcome_of
from finops.metering.walk import retry_after_of
from routing.calls.chain import RAN_AWAY
from routing.models import Attempt
from routing.router.outputs import reason
from routing.runs.handlers import Dispatch, TaskHandler
from routing.runs.lifecycle import endings
from routing.runs.prompting import caching, citations
from routing.runs.transcripts import recording


def record(handler: TaskHandler, dispatch: Dispatch, settled: Settled) -> None:
    result, attempt = settled.result, sql.find(Attempt, call=settled.call)[0]
    attempt.outcome, attempt.finished_at, attempt.reason = outcome_of(result), timezone.now(), None
    attempt.model = settled.target.model.alias  # In a list, OpenRouter may have gone on to the next.
    attempt.reply_address = recording.reply_of(result).save(handler.run.pk)
    handler.claim.forget_text()
    if isinstance(result, Reply) and settled.target == dispatch.order.target:
        caching.note_use(dispatch.cache_points, settled.target, attempt.started_at, handler.policy.rules)
    if isinstance(result, Failure):
        _note_failure(attempt, result)
    elif result.stop == "truncated":
        _note_cut(handler, attempt, result)
    elif result.stop == "refused" or not handler.take(dispatch, attempt, result):
        _note_unusable(attempt, result)
    sql.save(attempt)


def _note_failure(attempt: Attempt, failure: Failure) -> None:
    is_our_fault = failure.kind == "request" and not failure.prompt_too_long
    code = "likely_our_fault" if is_our_fault else "provider_said"
    if failure.hung_up:  # It says nothing against the request.
        attempt.outcome, attempt.reason = Attempt.Outcome.TRANSIENT, reason("hung_up")
    elif failure.ran_away:
        attempt.reason = reason(RAN_AWAY, cap=attempt.cap)
    else:
        attempt.reason = reason(code, message=failure.message, status=failure.status)
    attempt.is_blip, attempt.prompt_was_too_long = failure.blip, failure.prompt_too_long
    attempt.retry_after, attempt.had_spare_key = retry_after_of(failure), failure.has_spare_key


def _note_unusable(attempt: Attempt, reply: Reply) -> None:
    attempt.outcome = Attempt.Outcome.REFUSED if reply.stop == "refused" else Attempt.Outcome.INVALID
    attempt.reason = reason("provider_said", message=reply.detail) if reply.detail else None


def _note_cut(handler: TaskHandler, attempt: Attempt, reply: Reply) -> None:
    attempt.reason = reason("cut", cap=attempt.cap)
    attempt.text = citations.PROVIDER_CITATION.sub("", reply.turn.text)
    if handler.spec.max_output_tokens:
        endings.fail(handler.claim, reason("cut_at_own_cap", cap=attempt.cap), attempt.text)
    elif len(handler.cuts) >= handler.policy.rules.cut_retries:
        why = reason("cut_twice" if handler.cut else "cut", cap=attempt.cap)
        endings.fail(handler.claim, why, attempt.text or (handler.cut.text if handler.cut else ""))
