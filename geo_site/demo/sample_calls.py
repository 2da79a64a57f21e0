"""The tour's calls to the demo's own gateway, made over HTTP as any OpenAI client makes them."""

import httpx
from django.utils.translation import gettext as _

from catalog.common.errors import Problem
from catalog.common.locks import PEOPLE, locked
from finops.identity import keys
from finops.models import Member, Tenant
from finops.models.keys import Scope
from finops.models.people import PersonalData
from geo_site.demo.providers.samples.customer import customer_request

# A tenant of its own, so that masking changes nothing for the analyst's runs.
TENANT = "helpdesk"
MODEL = "sonnet-5.5"
SECONDS_TO_WAIT = 60


def call_twice(operator: Member, language: str, address: str) -> tuple[httpx.Headers, httpx.Headers]:
    """Send one message twice, with a key that is revoked afterwards, and return the replies' headers."""
    terms = {"personal_data": PersonalData.MASK, "keep_calls_days": 7}
    with locked(PEOPLE):
        tenant, _is_new = Tenant.objects.get_or_create(name=TENANT, defaults=terms)
        operator.tenants.add(tenant)
    key = keys.create_key(tenant, "tour", scopes=[Scope.GATEWAY], reuses_answers=True, owner=operator)
    body = {"model": MODEL, "messages": [{"role": "user", "content": customer_request(language)}]}

    def call(headers: dict[str, str]) -> httpx.Headers:
        reply = httpx.post(
            f"{address}/v1/chat/completions",
            json=body,
            headers={"Authorization": f"Bearer {key}", **headers},
            timeout=SECONDS_TO_WAIT,
            trust_env=False,
        )
        if reply.is_error:
            raise Problem(reply.json()["error"]["message"])
        return reply.headers

    try:
        # The first must not get the answer of an earlier tour.
        return call({"Cache-Control": "no-cache"}), call({})
    except httpx.TransportError:
        raise Problem(_("The gateway did not answer. Try again.")) from None
    finally:
        keys.revoke(key)
