"""What a schedule's e-mail says."""

from typing import Any

from django.conf import settings
from django.core.mail import EmailMultiAlternatives
from django.template.loader import render_to_string
from django.utils import translation
from django.utils.formats import date_format
from django.utils.translation import gettext as _

from routing.models import Run
from routing.models.schedules import Firing, Mail
from routing.runs.reporting.report import RunReport
from routing.wording import in_plain_words


def email_of(mail: Mail) -> EmailMultiAlternatives:
    firing, schedule = mail.firing, mail.firing.schedule
    with translation.override(schedule.language), in_plain_words():
        page = firing.run or schedule
        content = _content(firing, mail.outcome)
        context = {
            "name": schedule.name,
            "period": period_of(firing),
            "link": settings.GEO_PUBLIC_URL and settings.GEO_PUBLIC_URL + page.get_absolute_url(),
            **content,
        }
        subjects = {Run.Status.DONE.value: _("%(name)s: %(period)s"), Mail.NOT_RUN: _("%(name)s did not run")}
        subject = subjects.get(mail.outcome, _("%(name)s did not finish")) % context
        text = render_to_string("routing/schedules/email.txt", context).strip()
        email = EmailMultiAlternatives(" ".join(subject.split()), text, to=[mail.address])
        email.attach_alternative(render_to_string("routing/schedules/email.html", context), "text/html")
    return email


def period_of(firing: Firing) -> str:
    since, until = (date_format(day, "SHORT_DATE_FORMAT") for day in (firing.since, firing.until))
    return until if since == until else _("%(since)s to %(until)s") % {"since": since, "until": until}


def _content(firing: Firing, outcome: str) -> dict[str, Any]:
    if outcome == Mail.NOT_RUN:
        return {"notes": [_("It did not run, and nothing was spent."), firing.refusal]}
    run = firing.run
    # It may be at work again, on a retry or a revision.
    if run is None or run.status != outcome or not firing.schedule.owner_now:
        return {"notes": [_("The run has ended. Sign in to read its result.")]}
    if run.restrictions.exists():
        note = _("The run has ended. It used restricted documents, so sign in to read its result.")
        return {"notes": [note]}
    report = RunReport(run)
    if outcome != Run.Status.DONE:
        # Its readers need no account, so it leaves out what the providers said.
        causes = [
            f"{task.row.key}: {stop.cause} {stop.remedy}" for task in report.tasks if (stop := task.stop)
        ]
        return {"notes": [_("It did not finish. A retry pays only for what is missing."), *causes]}
    known, answers = {source["url"] for source in run.sources}, []
    for task in report.finals:
        cited = {each.number: each.url for each in task.sources if each.host and each.number in task.cited}
        answers.append((task.text, task.rendered.html(cited, known)))
    notes = report.notes
    if unverified := [url for task in report.finals for url in task.unverified_urls]:
        notes.append(_("No search returned these links: %(links)s") % {"links": " ".join(unverified)})
    return {"answers": answers, "references": report.references, "notes": notes}
