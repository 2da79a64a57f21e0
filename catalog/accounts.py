"""The keys that reach a provider: those that are stored, then the environment's.

A key and its address always come from the same place, so no edit can send a key elsewhere.
"""

import hashlib
import os
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from django.conf import settings
from django.utils.translation import gettext as _

from catalog.common import sql
from catalog.common.encryption import Secret, seen_secrets
from catalog.common.errors import BadInput
from catalog.specs import ProviderSpec
from catalog.wire.clouds import CLOUDS, secrets_in
from catalog.wire.vocabulary import Connection

DEFAULT_BASE_URLS = {
    "anthropic": "https://api.anthropic.com",
    "openai": "https://api.openai.com/v1",
    "google": "https://generativelanguage.googleapis.com",
    "perplexity": "https://api.perplexity.ai",
    "xai": "https://api.x.ai/v1",
    "openrouter": "https://openrouter.ai/api/v1",
}
# A shorter value is a placeholder such as "none", and hiding it would garble ordinary words.
SHORTEST_KEY = 6


class _Stored(NamedTuple):
    id: str
    provider: str
    tenant: str
    base_url: str
    secret: str
    requests_per_minute: int | None
    region: str


# Each row is a stored key or, with no provider, a mark of ill health. With neither, there is one empty row.
KEYRING_COLUMNS = ", ".join(f"ring.{name}" for name in _Stored._fields)
KEYRING_JOIN = f"""
    LEFT JOIN (
        SELECT {", ".join(_Stored._fields)}, entered_at FROM catalog_providerkey
        UNION ALL SELECT endpoint, '', '', '', '', NULL, '', NULL FROM catalog_breaker
        UNION ALL SELECT account, '', '', '', '', NULL, '', NULL FROM catalog_providerhealth
            WHERE out_until IS NOT NULL OR out_since IS NOT NULL
    ) AS ring ON ring.tenant IN ('', {{tenant}})
    ORDER BY ring.tenant DESC, ring.entered_at DESC, ring.id
"""
KEYRING = f"SELECT {KEYRING_COLUMNS} FROM (SELECT 1) AS one {KEYRING_JOIN.format(tenant='%s')}"
REGIONS = "SELECT region FROM catalog_providerkey WHERE provider = %s"


class Keyring:
    """The keys that serve a tenant, read afresh, so that a change holds at once in every process.

    `rows` are those of `KEYRING_COLUMNS`, where a larger statement has read them.
    """

    def __init__(self, tenant: str = "", rows: Iterable[Sequence[Any]] | None = None) -> None:
        # The ids of the accounts and the breakers that `catalog.health` has marked.
        self.marks: set[str] = set()
        self._stored: dict[str, list[Sequence[Any]]] = {}
        self._from_environment = _found_in(_environment())
        for row in sql.rows(KEYRING, [tenant]) if rows is None else rows:
            key_id, provider = row[:2]
            if provider and not settings.GEO_IS_DEMO:
                self._stored.setdefault(provider, []).append(row)
            elif provider == "":
                self.marks.add(key_id)

    def connections(self, provider: ProviderSpec) -> list[Connection]:
        """In the order of use: the tenant's own, then the shared, each newest first; the environment's."""
        asked, found = self._from_environment.get(provider.name, (None, None))
        if asked is not provider:
            self._from_environment[provider.name] = provider, (found := from_environment(provider))
        if provider.name not in self._stored:
            return [found] if found else []
        stored = [_of_stored(provider, _Stored(*row)) for row in self._stored[provider.name]]
        return list(filter(None, (*stored, found)))


def _environment() -> frozenset[object]:
    """Tells when the environment has changed. Looking into it encodes and decodes, which is far slower."""
    return frozenset(os.environ._data.items())  # type: ignore[attr-defined]


@lru_cache(maxsize=1)
def _keys_in(environment: frozenset[object]) -> list[str]:
    return [_setting(name) for name in os.environ if name.endswith("_API_KEY")]


@lru_cache(maxsize=1)
def _found_in(environment: frozenset[object]) -> dict[str, tuple[ProviderSpec, Connection | None]]:
    """What `from_environment` has given since the environment last changed."""
    return {}


def variables(provider: str) -> tuple[str, str]:
    """The names of a provider's key and of its base URL."""
    prefix = "GEMINI" if provider == "google" else provider.upper()
    return f"{prefix}_API_KEY", f"{prefix}_BASE_URL"


def needed_variables(provider: ProviderSpec) -> list[str]:
    """The names of those that must be set, for the environment to set the provider up."""
    key, base_url = variables(provider.name)
    if provider.cloud and provider.has_regions:
        return [key] if CLOUDS[provider.cloud].usual_region else [_region_variable(provider), key]
    if provider.is_local:
        return [base_url]
    return [key] if provider.name in DEFAULT_BASE_URLS else [base_url, key]


def is_in_environment(provider: ProviderSpec) -> bool:
    return all(map(_setting, needed_variables(provider)))


def usual_region(provider: ProviderSpec) -> str:
    """The environment's region for a cloud that has them, or else the cloud's own. Otherwise empty."""
    if not (provider.cloud and provider.has_regions):
        return ""
    return _setting(_region_variable(provider)) or CLOUDS[provider.cloud].usual_region


def usual_address(provider: ProviderSpec, region: str = "") -> str:
    """The environment's address for a provider, or else its maker's. Empty if it has neither."""
    if provider.cloud:
        makers = CLOUDS[provider.cloud].address(region or usual_region(provider))
    else:
        makers = DEFAULT_BASE_URLS.get(provider.name, "")
    return (_setting(variables(provider.name)[1]) or makers).rstrip("/")


def from_environment(provider: ProviderSpec) -> Connection | None:
    if not ((key := _setting(variables(provider.name)[0])) or provider.is_local):
        return None
    return _connection(provider, usual_address(provider), key, usual_region(provider))


def connection_for(provider: ProviderSpec, tenant: str = "") -> Connection | None:
    """The first key in the order of use, whatever its health."""
    return next(iter(Keyring(tenant).connections(provider)), None)


def connection_by_id(provider: ProviderSpec, key_id: str) -> Connection | None:
    """The key with this `Connection.key_id`. None if it was removed, or must be entered again."""
    if not key_id:
        return from_environment(provider)
    owner = sql.rows("SELECT tenant FROM catalog_providerkey WHERE id = %s", [key_id])
    candidates = Keyring(*owner[0]).connections(provider) if owner else []
    return next((each for each in candidates if each.key_id == key_id), None)


def configured(providers: Iterable[ProviderSpec], tenant: str = "") -> frozenset[str]:
    keyring = Keyring(tenant)
    return frozenset(provider.name for provider in providers if keyring.connections(provider))


def highest_markup(provider: ProviderSpec, vendor: str) -> Decimal:
    """That of the dearest region which any key is for, a tenant's own included."""
    regions = [each for (each,) in sql.rows(REGIONS, [provider.name])]
    regions += [usual_region(provider)] if is_in_environment(provider) else []
    return max((provider.markup(vendor, each) for each in regions), default=Decimal(1))


def fingerprint(connection: Connection) -> str:
    """A hash of a key and its address, too short to give either away."""
    values = f"{connection.api_key}\n{connection.base_url}{connection.region}"
    return hashlib.sha256(values.encode(errors="replace")).hexdigest()[:8]


def check_settings(providers: Iterable[ProviderSpec]) -> None:
    for provider in providers:
        key_name, url_name = variables(provider.name)
        key, base_url, region = _setting(key_name), _setting(url_name), usual_region(provider)
        if region and not is_region(region):
            message = _("%(name)s must be a region's code, such as us-east-1 or europe-west1.")
            raise BadInput(message % {"name": _region_variable(provider)})
        if not could_be_a_key(provider, key):
            raise BadInput(_("%(name)s holds a space or a character that no key has.") % {"name": key_name})
        if base_url and not is_web_address(base_url):
            message = _("%(name)s must be an address such as http://localhost:11434/v1, with no password.")
            raise BadInput(message % {"name": url_name})


def could_be_a_key(provider: ProviderSpec, text: str) -> bool:
    """Vertex's is a whole file, and any other a single word."""
    return provider.cloud == "vertex" or all("!" <= character <= "~" for character in text)


def is_region(text: str) -> bool:
    """It becomes part of a host's name, so it may hold nothing that would make that another host."""
    return re.fullmatch(r"[a-z][a-z0-9-]{0,38}[a-z0-9]", text) is not None


def is_web_address(text: str) -> bool:
    try:
        url = urlsplit(text)
        has_host = bool(url.hostname) and url.port != 0 and " " not in text
    except ValueError:
        return False
    return has_host and url.scheme in ("http", "https") and not (url.username or url.query or url.fragment)


def without_keys(text: str) -> str:
    return hidden(known_keys(), text)


def known_keys() -> list[str]:
    """The environment's keys, and every stored secret that this process has read, longest first."""
    keys = _keys_in(_environment()) + seen_secrets()
    keys += [part for key in keys for part in secrets_in(key)]
    return sorted((key for key in keys if len(key) >= SHORTEST_KEY), key=len, reverse=True)


def hidden(keys: Iterable[str], text: str) -> str:
    for key in keys:
        text = text.replace(key, "[key]")
    return text


def _of_stored(provider: ProviderSpec, stored: _Stored) -> Connection | None:
    key = Secret(stored.secret).reveal() if stored.secret else ""
    if key is None:
        return None
    return _connection(
        provider, stored.base_url, key, stored.region, stored.id, stored.tenant, stored.requests_per_minute
    )


def _connection(
    provider: ProviderSpec,
    base_url: str,
    key: str,
    region: str,
    key_id: str = "",
    tenant: str = "",
    rate: int | None = None,
) -> Connection | None:
    if not base_url or not (key or provider.is_local):
        return None
    # A key with a region signs. Were its provider no longer a cloud, the secret itself would be sent.
    if provider.has_regions != is_region(region):
        return None
    return Connection(
        provider.dialect,
        base_url,
        key,
        provider.connect_seconds,
        provider.silence_seconds,
        provider.blip_seconds,
        key_id=key_id,
        tenant=tenant,
        requests_per_minute=rate or provider.requests_per_minute,
        cloud=provider.cloud,
        region=region,
    )


def _region_variable(provider: ProviderSpec) -> str:
    return f"{provider.name.upper()}_REGION"


def _setting(name: str) -> str:
    return os.environ.get(name, "").strip()
