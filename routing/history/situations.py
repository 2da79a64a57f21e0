"""The snapshot of the world that the pure router is given."""

from dataclasses import replace
from decimal import Decimal

from catalog import accounts, health, local
from finops.ceilings.headroom import headroom_by_scope
from finops.metering.allowances import bill_history
from finops.models import Tenant
from routing.history.digest import history
from routing.models import Run
from routing.policy.key_lists import lists_for_runs
from routing.router.inputs import Situation
from routing.router.policy import Policy
from routing.router.records import History


def situation_now(policy: Policy, tenant: Tenant, run: Run | None = None, spender: str = "") -> Situation:
    """`spender` is given where it is not the run's own."""
    spender = spender or (run.spender if run else "")
    now = situation_without_money(policy, tenant, history(policy.rules))
    targets = (target for targets in policy.targets_by_alias.values() for target in targets)
    budget_id, job_code = (run.budget_id, run.job_code) if run else (None, "")
    return replace(
        now,
        headroom=headroom_by_scope(tenant.name, policy.provider_by_name, budget_id, spender, job_code),
        files_stay_here=tenant.withholds_personal_data,
        key_lists=lists_for_runs([run.author, spender], policy) if run else (),
        bill_history=bill_history(*(target for target in targets if target.provider.name in now.configured)),
    )


def headroom_of(run: Run) -> dict[str, Decimal]:
    return headroom_by_scope(run.tenant.name, [""], run.budget_id, run.spender, run.job_code)


def with_local_sight(situation: Situation, policy: Policy) -> Situation:
    """Adds what the local server says of its models. It may be asked, so call this only for media."""
    return replace(situation, local_sight=local_sight(policy))


def local_sight(policy: Policy) -> dict[str, bool | None]:
    targets = (target for targets in policy.targets_by_alias.values() for target in targets)
    return {
        target.key: local.sees_pictures(account, target.endpoint.api_id)
        for target in targets
        if target.provider.is_local and (account := accounts.connection_for(target.provider))
    }


def situation_without_money(policy: Policy, tenant: Tenant, records: History) -> Situation:
    """The situation without headroom and past bills, for a caller that leaves those to the door."""
    return situation_of(health.snapshot(policy.providers, tenant.name), tenant, records)


def situation_of(state: health.Health, tenant: Tenant, records: History) -> Situation:
    return Situation(
        configured=state.configured,
        barred_providers=frozenset(tenant.barred_providers),
        barred_vendors=frozenset(tenant.barred_vendors),
        out_of_route=state.out_of_route,
        open_breakers=state.open_breakers,
        rate_limited=state.rate_limited,
        history=records,
    )
