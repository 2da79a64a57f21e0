"""The `geo` command: starts Django, runs one command, and turns a problem into a message and a status."""

import gc
import os
import sys
from contextlib import suppress
from importlib import import_module

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import DatabaseError

from catalog.accounts import without_keys
from catalog.common.errors import Problem
from catalog.common.outages import outage_behind
from catalog.common.terminal import echo
from geo_site.environment import DEMO_FLAG

# Their worker sends alerts as they come.
SERVERS = ("serve", "demo", "web", "worker")


def main() -> None:
    arguments = sys.argv[1:]
    os.environ["DJANGO_SETTINGS_MODULE"] = "geo_site.settings"
    if arguments[:1] == ["demo"]:  # The settings must know before any command is parsed.
        os.environ[DEMO_FLAG] = "1"
    with suppress(KeyboardInterrupt):
        sys.exit(run_command(arguments))
    sys.exit(1)


def run_command(arguments: list[str]) -> int:
    try:
        _start_django()
        return _dispatch(arguments)
    except Problem as problem:
        return _complain(str(problem), problem.exit_status)
    except ImproperlyConfigured as problem:
        return _complain(str(problem), 2)
    except DatabaseError as error:
        return _complain(f"The database failed: {error}", 1)
    except OSError as error:
        if not (outage := outage_behind(error)):
            raise
        return _complain(f"This cannot be done, because {outage.value}: {error}", 1)


def _start_django() -> None:
    from django.apps import apps

    if not apps.ready:
        # What is imported lives to the end, so looking for garbage in it only slows the start and the exit.
        gc.disable()
        django.setup()
        import_module("geo_site.cli.commands")
        gc.freeze()
        gc.enable()


def _dispatch(arguments: list[str]) -> int:
    from catalog.web import guard
    from finops.alerts import transports
    from finops.cli.alerts import sending_alerts_afterwards
    from geo_site.installation import checkpoint_and_close, prepare
    from routing.cli.webhooks import sending_webhooks_afterwards

    moves_to_a_scratch_folder = arguments[:1] == ["bench"] and not settings.GEO_IS_DEMO
    if not arguments or "--help" in arguments or arguments == ["--version"] or moves_to_a_scratch_folder:
        return _run(arguments)
    transports.check_settings()
    guard.allowed()
    prepare()
    try:
        if arguments[0] in SERVERS:
            return _run(arguments)
        with sending_alerts_afterwards(), sending_webhooks_afterwards():
            return _run(arguments)
    finally:
        checkpoint_and_close()


def _run(arguments: list[str]) -> int:
    from catalog.common.heartbeat import heartbeat
    from geo_site.cli.commands import app

    try:
        app(arguments, prog_name="geo")
    except SystemExit as ending:
        return int(ending.code or 0)
    finally:
        heartbeat.drain()
    return 0


def _complain(message: str, status: int) -> int:
    echo(without_keys(message), aside=True)
    return status
