"""Decides what a tenant's setting for personal data means for one call."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from django.utils.crypto import salted_hmac
from django.utils.translation import gettext_lazy as _

from catalog import accounts, local
from catalog.specs import Target
from catalog.wire.vocabulary import EmbeddingRequest, Request
from finops.models import Tenant
from finops.models.people import PersonalData
from finops.privacy.finding import find
from finops.privacy.masking import Mask
from finops.privacy.rewriting import texts_of

KINDS = {
    "cpf": _("CPF"),
    "cnpj": _("CNPJ"),
    "card": _("card number"),
    "email": _("e-mail address"),
    "phone": _("phone number"),
    "file": _("a picture or PDF, which cannot be checked"),
    "tokens": _("token ids, which cannot be checked"),
}
# These answer as an Ollama of one's own does, but on its maker's machines.
OLLAMA_CLOUD = "ollama.com"
CLOUD_TAGS = (":cloud", "-cloud")


@dataclass(frozen=True)
class Screening:
    """What was found in a request, by kind, and what is done about it. With nothing found, nothing is."""

    action: str = ""  # `warn`, `mask` or `refuse`.
    kinds: tuple[str, ...] = ()
    mask: Mask | None = field(default=None, repr=False)

    @classmethod
    def of(cls, action: str, kinds: Iterable[str], mask: Mask | None = None) -> "Screening":
        found = in_order(kinds)
        return cls(str(action) if found else "", found, mask)

    @classmethod
    def masking(cls, request: Request | EmbeddingRequest, key: str) -> "Screening":
        mask = Mask(request, key)
        return cls.of(PersonalData.MASK, mask.placeholders.kinds, mask)

    @property
    def is_refused(self) -> bool:
        return self.action == PersonalData.REFUSE


def screen(request: Request | EmbeddingRequest, target: Target, tenant: Tenant) -> Screening:
    """It may ask a server whether it is Ollama, so no transaction may be open."""
    if tenant.personal_data == PersonalData.OFF or _is_self_hosted(target, tenant):
        return Screening()
    if tenant.withholds_personal_data and (unreadable := _unreadable(request)):
        return Screening.of(PersonalData.REFUSE, [unreadable])
    if tenant.personal_data == PersonalData.MASK:
        key = salted_hmac("placeholders", tenant.name, algorithm="sha256").hexdigest()
        return Screening.masking(request, key)
    return Screening.of(tenant.personal_data, kinds_in(texts_of(request)))


def kinds_in(texts: Iterable[str]) -> tuple[str, ...]:
    return in_order(found.kind for text in set(texts) for found in find(text))


def in_order(kinds: Iterable[str]) -> tuple[str, ...]:
    return tuple(filter(set(kinds).__contains__, KINDS))


def in_words(kinds: Iterable[str]) -> str:
    return ", ".join(str(KINDS[kind]) for kind in in_order(kinds))


def summary(screenings: Iterable[Screening | None]) -> str:
    """For a program, as in `mask: cpf, email`. Empty if nothing was found."""
    acted = [each for each in screenings if each and each.action]
    kinds = ", ".join(in_order(kind for each in acted for kind in each.kinds))
    return f"{acted[-1].action}: {kinds}" if acted else ""


def _unreadable(request: Request | EmbeddingRequest) -> str:
    if isinstance(request, Request):
        return "file" if request.media else ""
    return "" if all(isinstance(text, str) for text in request.texts) else "tokens"


def _is_self_hosted(target: Target, tenant: Tenant) -> bool:
    provider = target.provider
    if not (provider.is_local or provider.dialect == "chat"):
        return False
    if local.wanted_model(target.endpoint.api_id).endswith(CLOUD_TAGS):
        return False
    keys = accounts.Keyring(tenant.name).connections(provider)
    return bool(keys) and all(
        urlsplit(each.base_url).hostname != OLLAMA_CLOUD and local.is_surely_self_hosted(provider, each)
        for each in keys
    )
