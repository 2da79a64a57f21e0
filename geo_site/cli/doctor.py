"""`geo doctor`: what is set up, and what to do next."""

from collections import Counter
from typing import Annotated

import typer
from django.conf import settings
from django.db import connection

from catalog import accounts, health
from catalog.common.amounts import show_usd
from catalog.common.errors import Problem
from catalog.common.money import ZERO
from catalog.common.outages import OutageError
from catalog.common.resumable import run
from catalog.common.terminal import echo, echo_table
from catalog.local import served_model
from catalog.models import ProviderKey
from catalog.specs import ProviderSpec
from catalog.wire.vocabulary import Failure
from finops.cli.alerts import where_alerts_go
from finops.identity.actors import Actor
from finops.ledger import days
from finops.models import Ceiling, Member, Role
from geo_site.operations.cli import lost_secrets
from geo_site.server.health import health as metering
from routing.cli.providers import list_keys
from routing.policy.versions import current_version
from routing.provider_keys.reports import KeyReport, reports
from routing.router.policy import Policy
from routing.upkeep.probes import probes_for

HOW_TO_ADD_A_PROVIDER = """\
No provider is set up. Add a key on the first page of `geo serve`, or with `geo provider key NAME`.
Or put one of these in a file named .env in this folder, or in the environment:
  OPENAI_API_KEY=...                          or any other key above; one is enough
  LOCAL_BASE_URL=http://localhost:11434/v1    for Ollama, with no key and at no cost
To look around first, with simulated providers: geo demo"""


def doctor(
    live: Annotated[
        bool, typer.Option("--live", help="Also make small paid calls to each provider.")
    ] = False,
) -> None:
    """Say what is set up and what to do next."""
    if outage := metering.outage():
        raise OutageError(outage, f"no call can be metered, because {outage.value}.")
    version, policy = current_version()
    ceilings = Ceiling.objects.filter(scope__in=["run", "day", "month"])
    echo(f"Data folder  {settings.GEO_HOME}")
    echo(f"Database     {connection.display_name}")
    echo(f"Queue        {'embedded' if settings.CELERY_BROKER_URL.startswith('sqla') else 'Redis'}")
    echo(f"Time zone    {days.zone()}")
    echo(f"Ceilings     {', '.join(f'{row.scope} {show_usd(row.amount)}' for row in ceilings)}")
    echo(f"Alerts       {where_alerts_go()}")
    echo(f"Policy       version {version}, with {len(policy.task_types)} task types\n")
    out_of_route = health.snapshot(policy.providers).out_of_route
    echo_table(["Provider", "State"], ([each.name, _state(each, out_of_route)] for each in policy.providers))
    echo()
    if ProviderKey.objects.exists():
        list_keys()
        echo()
    if lost := lost_secrets():
        echo(f"{lost}\n")

    keys = [each for each in reports(policy) if each.connection]
    if not keys:
        echo(HOW_TO_ADD_A_PROVIDER)
        raise typer.Exit(1 if live else 0)
    if live:
        _try_each(policy, keys)
    else:
        echo("To try each provider with real calls, for a few cents: geo doctor --live")
    members = Member.objects.filter(is_active=True)
    can_sign_in = any(Role.OPERATOR in each.roles and each.has_usable_password() for each in members)
    first_step = "" if can_sign_in else ", which prints a link to sign in"
    echo(f'Next: geo run "your request", or geo serve{first_step}.')


def _state(provider: ProviderSpec, out_of_route: dict[str, str]) -> str:
    account = accounts.connection_for(provider)
    if account is None:
        return f"not set up: set {' and '.join(accounts.needed_variables(provider))}"
    if provider.name in out_of_route:
        return f"out of the route: {out_of_route[provider.name]}"
    if not provider.is_local:
        return f"set up, at {account.base_url}"
    served = run(served_model(account))
    if isinstance(served, Failure):
        return f"set up, but {account.base_url} cannot be used: {served.message}"
    account, model = served
    context = f" and a context of {model.context_tokens} tokens" if model.context_tokens else ""
    setting = " (OLLAMA_CONTEXT_LENGTH changes that)" if account.is_ollama else ""
    return f"set up, at {account.base_url}, with the model {model.api_id}{context}{setting}"


def _try_each(policy: Policy, keys: list[KeyReport]) -> None:
    """Each kind of call on the shared keys of each provider, and a plain one on each of several keys."""
    shared = Counter(each.provider for each in keys if not each.tenant)
    probes = [(probe, "") for provider in shared for probe in probes_for(policy, provider)]
    for key in keys:
        if (key.tenant or shared[key.provider] > 1) and (probe := key.probe()):
            probes.append((probe, f" (key {key.name})"))
    price = sum((probe.estimate for probe, _ in probes), ZERO)
    echo(f"Making {len(probes)} calls, for about {show_usd(price)}.")
    user, failed = Actor.at_the_terminal().name, 0
    for probe, which_key in probes:
        verdict, target = probe.run(user), probe.target
        failed += not verdict.works
        outcome = "works" if verdict.works else f"FAILED: {verdict.detail}"
        echo(f"  {target.provider.name:<11} {probe.kind:<7} {target.model.alias:<24} {outcome}{which_key}")
    if failed:
        raise Problem(f"{failed} of {len(probes)} calls failed.")
