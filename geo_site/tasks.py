from celery import shared_task
from django.core.management import call_command

from geo_site.server import embedded_queue
from routing.call_log import retention as call_log
from routing.gateway import answer_store, originals
from routing.markdown import store as renderings
from routing.runs.lifecycle import retention


@shared_task(name="geo_site.prune_queue")
def prune_queue() -> None:
    embedded_queue.prune()


@shared_task(name="geo_site.forget_expired_runs")
def forget_expired_runs() -> None:
    originals.forget_expired()
    answer_store.forget_expired()
    call_log.forget_expired()
    renderings.forget_expired()
    retention.forget_expired_runs()


@shared_task(name="geo_site.forget_expired_sessions")
def forget_expired_sessions() -> None:
    """Delete expired sessions, which may hold the text of a form that was never sent."""
    call_command("clearsessions")
