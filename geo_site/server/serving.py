"""`geo serve`: the web, worker and ingestion processes, and what a newcomer is told."""

import socket
from importlib import import_module

from django.conf import settings

from catalog import accounts
from catalog.common.errors import BadInput
from catalog.common.terminal import echo
from finops.identity import people
from finops.models import Member, Role, Tenant
from geo_site.server import embedded_queue
from geo_site.server.processes import EVERY_ADDRESS, listen
from geo_site.server.supervision import supervise
from routing.policy.versions import current_policy
from routing.runs.lifecycle.submission import no_provider_message

FIRST_USER = "admin"


def serve(host: str, port: int) -> None:
    check_address(host, port)
    name = f"[{host}]" if ":" in host else host
    address = f"http://{'127.0.0.1' if host in EVERY_ADDRESS else name}:{port}"
    people.remember_address(address)
    greeting = _greeting(settings.GEO_PUBLIC_URL or address)

    def greet_once_listening() -> None:
        nonlocal greeting
        if greeting and _is_listening(host, port):
            echo(greeting)
            greeting = ""

    # Loaded here, these are in memory once for all the processes.
    embedded_queue.create()
    for module in (settings.ROOT_URLCONF, "celery.apps.worker", "catalog.wire.exchange"):
        import_module(module)
    web = {"host": host, "port": port}
    supervise({"web": web, "worker": {"with_beat": True}, "ingestion": {}}, greet_once_listening)


def check_address(host: str, port: int) -> None:
    try:
        listen(host, port).close()
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise BadInput(
            f"Cannot listen on {host}, port {port}: {cause}. Try another --host or --port."
        ) from None


def _greeting(address: str) -> str:
    if settings.GEO_IS_DEMO:
        return f"The demo is at {address}. Its providers, answers and spend are simulated. Ctrl-C stops it."
    lines = [f"geo-orchestrator is at {address}, with its data in {settings.GEO_HOME}. Ctrl-C stops it."]
    if newcomer := _operator_to_invite():
        lines += [f"To sign in, open this link and choose a password for “{newcomer}”:"]
        lines += [f"  {people.one_time_link(newcomer)}"]
    if not accounts.configured(current_policy().providers):
        lines.append(no_provider_message())
    return "\n".join(lines)


def _operator_to_invite() -> Member | None:
    """The operator to print a sign-in link for, until some operator has a password."""
    operators = [member for member in Member.objects.filter(is_active=True) if Role.OPERATOR in member.roles]
    if any(member.has_usable_password() for member in operators):
        return None
    if operators or people.find_member(FIRST_USER):
        return next(iter(operators), None)
    return people.add_member(FIRST_USER, list(Role), [Tenant.DEFAULT])


def _is_listening(host: str, port: int) -> bool:
    try:
        socket.create_connection(("localhost" if host in EVERY_ADDRESS else host, port), timeout=1).close()
    except OSError:
        return False
    return True
