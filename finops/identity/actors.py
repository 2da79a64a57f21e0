"""The `Actor`: the roles, tenants and groups of the person, key or command that is asking."""

import getpass
import re
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from catalog.common.errors import BadInput
from finops.models import Member, Role, Tenant
from finops.models.groups import ReaderGroup
from finops.models.keys import ApiKey, has_passed

# No person's name has brackets.
KEY_NAME = re.compile(r"\(key (\w+)\)$")
TERMINAL_NAME_END = "(terminal)"


def key_name(name: str, prefix: str) -> str:
    """A key's name as an actor, and in the ledger."""
    return f"{name} (key {prefix})".strip()


def actor_label(actor_name: str) -> str:
    """An actor's name in the reader's language."""
    return KEY_NAME.sub(lambda found: _("(key %(prefix)s)") % {"prefix": found[1]}, actor_name)


def key_prefix(actor_name: str) -> str:
    """The start of the key that an actor's name stands for, or "" for a person or the terminal."""
    return found[1] if (found := KEY_NAME.search(actor_name)) else ""


@dataclass(frozen=True)
class Actor:
    name: str
    roles: frozenset[Role]
    tenants: frozenset[str]
    # Ids of the reader groups whose documents this actor may read.
    groups: frozenset[int] = frozenset()
    # The only models and task types that a request's key may name, if it has a list.
    models: frozenset[str] = frozenset()
    # Whether a request's key takes stored answers, and whether its tenant keeps the text of gateway calls.
    reuses_answers: bool = False
    keeps_calls: bool = False

    @classmethod
    def of(cls, member: Member) -> "Actor":
        tenants = Tenant.objects.all() if member.is_superuser else member.tenants.all()
        groups = ReaderGroup.objects.all() if member.is_superuser else member.reader_groups.all()
        return cls._within(member.username, member.roles, tenants, groups)

    @classmethod
    def at_the_terminal(cls) -> "Actor":
        """The actor of a command. It can read the data folder anyway, so it has every right."""
        try:
            name = f"{getpass.getuser()} {TERMINAL_NAME_END}"
        except (KeyError, OSError):  # A container's user may have no name.
            name = TERMINAL_NAME_END
        return cls._within(name, frozenset(Role), Tenant.objects.all(), ReaderGroup.objects.all())

    @classmethod
    def of_key(cls, name: str, prefix: str, tenant: str, *terms: Any) -> "Actor":
        return cls(key_name(name, prefix), frozenset({Role.ANALYST}), frozenset({tenant}), *terms)

    @classmethod
    def named(cls, name: str) -> "Actor | None":
        """The present rights of a person, a key or the terminal. None once removed, revoked or expired."""
        if name.endswith(TERMINAL_NAME_END):
            return cls.at_the_terminal()
        if prefix := key_prefix(name):
            key = ApiKey.objects.filter(prefix=prefix, revoked_at=None, is_suspended=False).first()
            if key is None or has_passed(key.expires_on):
                return None
            return cls._within(
                name, frozenset({Role.ANALYST}), Tenant.objects.filter(keys=key), key.reader_groups.all()
            )
        member = Member.objects.filter(username=name, is_active=True).first()
        return cls.of(member) if member else None

    @classmethod
    def _within(
        cls, name: str, roles: frozenset[Role], tenants: QuerySet[Tenant], groups: QuerySet[ReaderGroup]
    ) -> "Actor":
        names, ids = tenants.values_list("name", flat=True), groups.order_by().values_list("pk", flat=True)
        return cls(name, roles, frozenset(names), frozenset(ids))

    @property
    def readable_tenants(self) -> frozenset[str]:
        """Whose prompts and answers this actor may read. Finance alone reads none."""
        return self.tenants if self.roles & {Role.ANALYST, Role.OPERATOR} else frozenset()

    @property
    def spendable_tenants(self) -> frozenset[str]:
        """For whom this actor may submit, approve, cancel and retry runs."""
        return self.tenants if Role.ANALYST in self.roles else frozenset()

    def tenant_to_spend_for(self, name: str) -> Tenant:
        if name.lower() not in self.spendable_tenants:
            message = _("There is no tenant “%(name)s” that you may use. Yours are: %(names)s.")
            raise BadInput(
                message % {"name": name, "names": ", ".join(sorted(self.spendable_tenants)) or "—"}
            )
        return Tenant.objects.get(name=name.lower())
