"""The state of each key, stored or from the environment, and the test of one."""

from decimal import Decimal

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from catalog import accounts, health, stored_keys
from catalog.common.money import ZERO
from catalog.common.resumable import run
from catalog.models import Breaker, ProviderKey
from catalog.wire.listing import list_models
from catalog.wire.vocabulary import Connection, Failure
from routing.router.policy import Policy
from routing.upkeep.probes import Probe, Verdict, cheapest_first

# A label and a tone for each state.
STATES = {
    "in_use": (gettext_lazy("in use"), "good"),
    "failing": (gettext_lazy("calls failing"), "warning"),
    "rate_limited": (gettext_lazy("at its rate limit"), "warning"),
    "failed": (gettext_lazy("account failed"), "bad"),
    "lost": (gettext_lazy("must be entered again"), "bad"),
    "orphaned": (gettext_lazy("its provider is gone"), "neutral"),
}


class KeyReport:
    def __init__(self, policy: Policy, provider: str, stored: ProviderKey | None = None) -> None:
        """With no `stored` key, it is of the environment's."""
        self.policy, self.provider, self.stored = policy, provider, stored
        self.spec = policy.provider_by_name.get(provider)
        key_id = stored.pk if stored else ""
        self.connection = accounts.connection_by_id(self.spec, key_id) if self.spec else None
        self.id = key_id or provider
        self.name = stored.label if stored else _("from the environment")
        self.tenant = stored.tenant if stored else ""
        self.address = stored.base_url if stored else self.connection.base_url if self.connection else ""
        self.state, self.cause = self._diagnosis()
        self.label, self.tone = STATES[self.state]

    def __str__(self) -> str:
        return f"{self.provider} ({self.name})"

    def _diagnosis(self) -> tuple[str, str]:
        if not self.spec:
            return "orphaned", ""
        if not self.connection:
            if self.stored and stored_keys.text_of(self.stored):
                return "lost", _("Its provider's cloud has changed. Remove it, and add a new key.")
            if self.stored and self.stored.secret:
                return "lost", _("The encryption key that it was stored under is not here.")
            return "lost", _("It was cleared when its address changed.")
        (account,) = health.accounts_of(self.spec, [self.connection])
        if account.has_failed:
            return "failed", account.row.cause
        ending = health.breaker_id(f"@{self.provider}", self.connection)
        if breaker := Breaker.objects.filter(pk__endswith=ending, open_until__isnull=False).first():
            return "failing", breaker.cause
        return "rate_limited" if account.is_at_limit else "in_use", ""

    def probe(self) -> Probe | None:
        """The cheapest call that this key could make."""
        return next(iter(self._probes()), None)

    def _probes(self) -> list[Probe]:
        probes = cheapest_first(self.policy, self.provider) if self.connection else []
        return [Probe(probe.target, key=self.connection) for probe in probes]

    def price_of_a_test(self) -> Decimal:
        return probe.estimate if (probe := self.probe()) else ZERO

    def test(self, user: str) -> Verdict:
        """Make one small call, since only a paid one shows that there is credit.

        A cloud account may lack the cheapest models. Their refusals are free, and the next is tried.
        """
        lacking = []
        for probe in self._probes():
            if not (verdict := probe.run(user)).lacks_model:
                return verdict
            lacking.append(verdict)
        if lacking:
            return lacking[0]
        return _listing(self.connection) if self.connection else Verdict(False, self.cause or str(self.label))


def reports(policy: Policy) -> list[KeyReport]:
    """Every key, by provider and then in the order of use."""
    stored = [KeyReport(policy, each.provider, each) for each in ProviderKey.objects.all()]
    others = [KeyReport(policy, each.name) for each in policy.providers if accounts.from_environment(each)]
    return sorted(stored + others, key=lambda report: report.provider)


def _listing(connection: Connection) -> Verdict:
    """The test of a provider that has no model to call yet."""
    if connection.cloud:
        return Verdict(False, _("It has no active model with a price."))
    listed = run(list_models(connection))
    return Verdict(False, listed.message) if isinstance(listed, Failure) else Verdict(True)
