"""The catalog against each provider's listing of models. No tokens are spent."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any

from django.utils.translation import gettext as _
from pydantic import TypeAdapter

from catalog import accounts
from catalog.common.locks import POLICY, locked, release_connection
from catalog.common.resumable import run
from catalog.specs import ProviderSpec, Target
from catalog.wire.listing import list_models
from catalog.wire.vocabulary import Failure, ListedModel
from routing.models.upkeep import Listing
from routing.router.policy import Policy
from routing.upkeep.probes import targets_at

ENTRIES = TypeAdapter(tuple[ListedModel, ...])
# As in `-2026-04-01`, `-20260401`, `-0309-non-reasoning` and `-001`.
SNAPSHOT = re.compile(r"-(\d{4}-\d{2}-\d{2}|\d{8}|[01]\d{3}|00\d)(?=-|$)")
LATEST = re.compile(r"[-:]latest$")


@dataclass
class ProviderCheck:
    provider: str
    is_set_up: bool
    read_at: datetime | None = None
    # Why nothing is known of this provider's models.
    unchecked: str = ""
    has_failed: bool = False
    present: list[Target] = field(default_factory=list)
    missing: list[Target] = field(default_factory=list)
    retiring: list[tuple[Target, date]] = field(default_factory=list)
    # Embedding models, where the listing holds none of their kind.
    unlistable: list[Target] = field(default_factory=list)
    new: list[ListedModel] = field(default_factory=list)


@dataclass(frozen=True)
class Verification:
    checks: list[ProviderCheck]

    @property
    def missing(self) -> list[Target]:
        return [target for check in self.checks for target in check.missing]

    @property
    def missing_active(self) -> list[str]:
        return sorted({target.model.alias for target in self.missing if target.model.status == "active"})

    @property
    def retiring(self) -> list[tuple[Target, date]]:
        return [each for check in self.checks for each in check.retiring]

    @property
    def new(self) -> list[str]:
        return sorted({model.api_id for check in self.checks for model in check.new})

    @property
    def failed(self) -> list[str]:
        return [check.provider for check in self.checks if check.has_failed]

    def as_json(self) -> dict[str, Any]:
        return {
            "missing": sorted({target.model.alias for target in self.missing}),
            "new": self.new,
            "retiring": [
                {"model": target.model.alias, "provider": target.provider.name, "on": day.isoformat()}
                for target, day in self.retiring
            ],
            "unchecked": [
                {"provider": check.provider, "cause": check.unchecked, "failed": check.has_failed}
                for check in self.checks
                if check.unchecked
            ],
            "providers": {
                check.provider: {
                    "listed": [target.model.alias for target in check.present],
                    "missing": [target.model.alias for target in check.missing],
                    "unchecked": [target.model.alias for target in check.unlistable],
                    "new": [model.api_id for model in check.new],
                }
                for check in self.checks
                if not check.unchecked
            },
        }


def read_listings(policy: Policy) -> None:
    """Ask every provider at once, and keep the answers in place of the last ones."""
    asked = {
        provider.name: account
        for provider in policy.providers
        if _lists_its_ids(provider) and (account := accounts.connection_for(provider))
    }
    release_connection()
    with ThreadPoolExecutor(len(asked) or 1) as pool:
        answers = dict(zip(asked, pool.map(run, map(list_models, asked.values())), strict=True))
    with locked(POLICY):
        Listing.objects.all().delete()
        Listing.objects.bulk_create(
            Listing(provider=name, failure=answer.message)
            if isinstance(answer, Failure)
            else Listing(provider=name, entries=ENTRIES.dump_python(answer, mode="json"))
            for name, answer in answers.items()
        )


def verification(policy: Policy) -> Verification:
    """Today's catalog against the listings as they were last read."""
    listings = Listing.objects.in_bulk()
    return Verification([_check(each, listings.get(each.name), policy) for each in policy.providers])


def _lists_its_ids(provider: ProviderSpec) -> bool:
    return provider.dialect != "perplexity" and not provider.cloud


def _check(provider: ProviderSpec, listing: Listing | None, policy: Policy) -> ProviderCheck:
    check = ProviderCheck(provider.name, is_set_up=accounts.connection_for(provider) is not None)
    if not check.is_set_up:
        check.unchecked = _("It is not set up.")
    elif provider.cloud:
        check.unchecked = _("A cloud's list does not show what an account may call, so it is not asked.")
    elif not _lists_its_ids(provider):
        check.unchecked = _("It does not list its effort levels, so it is not asked.")
    elif listing is None:
        check.unchecked = _("Its listing has not been read yet.")
    elif not listing.entries:
        cause = listing.failure or _("it holds no model")
        check.unchecked, check.has_failed = _("Its listing failed: %(cause)s") % {"cause": cause}, True
    else:
        check.read_at = listing.read_at
        _compare(check, targets_at(policy, provider.name), ENTRIES.validate_python(listing.entries))
    return check


def _compare(check: ProviderCheck, targets: list[Target], listed: tuple[ListedModel, ...]) -> None:
    ids = {target.key: _wanted_id(target, listed) for target in targets}
    lists_embeddings = any(is_embedding_id(model.api_id) for model in listed)
    for target in (each for each in targets if each.model.status != "retired"):
        if matches := _serving(ids[target.key], listed):
            check.present.append(target)
            if all(days := [model.retires_on for model in matches]):
                check.retiring.append((target, max(filter(None, days))))
        elif target.model.dimensions and not lists_embeddings:
            check.unlistable.append(target)
        else:
            check.missing.append(target)

    # A snapshot is no news beside its alias, nor is the alias of a snapshot that the catalog names.
    aliases = {*ids.values(), *(model.api_id for model in listed)}
    known = {*ids.values(), *map(_undated, ids.values())}
    for model in listed:
        alias = _undated(model.api_id)
        is_a_variant = alias != model.api_id and alias in aliases
        if LATEST.sub("", model.api_id) not in known and model.api_id not in known and not is_a_variant:
            check.new.append(model)


def is_embedding_id(api_id: str) -> bool:
    """Guess from its id whether a model embeds, since listings do not say."""
    return "embed" in api_id.lower()


def _wanted_id(target: Target, listed: tuple[ListedModel, ...]) -> str:
    """The id to look for in a listing. Only a local endpoint may name none."""
    return target.endpoint.api_id or os.environ.get("LOCAL_MODEL", "").strip() or listed[0].api_id


def _serving(api_id: str, listed: tuple[ListedModel, ...]) -> list[ListedModel]:
    """The listed models that serve this one: for an alias any of its snapshots, for a snapshot itself."""
    exact = [model for model in listed if model.api_id == api_id]
    if exact or SNAPSHOT.search(api_id):
        return exact
    return [model for model in listed if _undated(model.api_id) == _undated(api_id)]


def _undated(api_id: str) -> str:
    return SNAPSHOT.sub("", LATEST.sub("", api_id))
