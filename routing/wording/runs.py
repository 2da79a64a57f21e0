"""Why a task waits, changed its model or failed. A lower-case phrase is a clause, to be nested."""

from django.utils.translation import gettext_lazy as _

from catalog.web.failures import CAUSES

PHRASES = {
    **CAUSES,
    "page_unread": _("It was not started: %(address)s could not be read, because %(why)s."),
    "page_off_the_web": _(
        "It was not started: a model chose the address %(address)s, and the web is off for this run."
    ),
    "answered_without_the_web": _("The web was not consulted: no model that can search was available."),
    "asked_a_question": _("It asked a question."),
    "batch_cancelled": _("Its batch was cancelled."),
    "hung_up": _("The run was cancelled, and this call was ended before its answer was whole."),
    "ran_away": _("The provider wrote far past the output cap of %(cap)s tokens, so the call was ended."),
    "failed_in_a_batch": _("It got no answer at the overnight price: %(message)s"),
    "waiting_in_a_batch": _("Waiting in a batch at %(provider)s, for the overnight price."),
    "called_tools": _("It called %(tools)s."),
    "no_evidence": _("It was not started: no evidence was found for it to write from."),
    "documents_changed": _("A document behind its input was changed or removed."),
    "unread_file": _("An attached file could not be read. %(cause)s"),
    "unseen_file": _(
        "%(cause)s The task's models cannot see pictures: use one that can, or attach the text."
    ),
    "search_failed": _("The documents could not be searched. %(cause)s"),
    "changed": _("Planned for %(planned)s, it went to %(actual)s instead. The cause: %(cause)s"),
    "check_found": _("It did not pass. %(problems)s"),
    "check_not_passed": _("The text did not pass its check (checks made: %(rounds)s). %(problems)s"),
    "every_copy_failed": _("Every one of its copies failed."),
    "no_list": _("The task before it gave no list of items."),
    "cut": _("The answer was cut at %(cap)s tokens."),
    "cut_at_own_cap": _("The answer was cut at the task's own limit of %(cap)s tokens."),
    "cut_twice": _("The answer was cut again, at %(cap)s tokens. Ask for less, or split the task."),
    "door_barred": _("the tenant is barred from it"),
    "door_breaker_open": _("its breaker has just opened"),
    "door_not_configured": _("its provider is not set up"),
    "door_out_of_route": _("its account has just failed"),
    "door_personal_data": _("the tenant sends no personal data to hosted providers (%(kinds)s)"),
    "door_rate_limited": _("its provider has just reached its rate limit"),
    "door_trial_under_way": _("another task is trying whether its account works again"),
    "accounts_out": _(
        "Every step left is out of the route. Once the account is put right, try again in half a minute, or "
        "check it at once with `geo doctor --live`."
    ),
    "internal_error": _("A fault of ours stopped the task (%(error)s). The server's log has the details."),
    "left_the_route": _("It was no longer the first fit step."),
    "likely_our_fault": _("The provider rejected the request, likely through a fault of ours: %(message)s"),
    "no_larger_than": _("the prompt was too long for %(model)s, whose context is no smaller"),
    "no_longer_output": _("it cannot write more than the answer that was cut"),
    "no_model_set_up": _("No model is set up and allowed for this task."),
    "no_step_left": _("Every step of the chain failed or was passed over."),
    "outage_outlasted": _("Every step of the chain is unavailable for longer than a task may wait."),
    "out_of_money": _("No step that is left can be paid for. For %(model)s, %(why)s."),
    "personal_data_mask": _("Personal data was masked on its way to a hosted provider: %(kinds)s."),
    "personal_data_refused": _("This tenant sends no personal data to hosted providers. Found: %(kinds)s."),
    "personal_data_warn": _("Warning: personal data was sent to a hosted provider: %(kinds)s."),
    "over_ceiling": _("it needs %(needs)s, and %(scope)s has %(left)s left"),
    "plan_beyond_repair": _("The planner's plan was invalid, with no repair left. %(problems)s"),
    "plan_rejected": _("The plan was invalid. %(problems)s"),
    "provider_said": "%(message)s",
    "question_does_not_fit": _("It needs %(needs)s, and %(scope)s has %(headroom)s left."),
    "skipped": _("Passed over: %(why)s."),
    "table_pin_refused": _("The rows cannot go to %(model)s: %(why)s."),
    "type_gone": _("The task type “%(type)s” no longer exists."),
    "waiting_for_headroom": _("Waiting for other calls to settle, which hold the rest of %(scope)s."),
    "waiting_out_an_outage": _("Every step is unavailable for now. Waiting to try again."),
    "worker_lost": _("The worker stopped during this call."),
}
