"""The end user and the job code that a caller puts on a call. They go to the ledger, and to no provider."""

import re
from collections.abc import Mapping
from contextlib import suppress

from django.utils.translation import gettext as _

from finops.metering.holds import Labels
from finops.models.ledger import LONGEST_END_USER, LONGEST_JOB_CODE
from routing.gateway.errors import bad_field

JOB_CODE_HEADER = "X-Geo-Job-Code"
NOT_TEXT = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def labels_for(
    tenant: str,
    user: str,
    headers: Mapping[str, str],
    end_users: Mapping[str, object],
    job_code: object = None,
) -> Labels:
    """The ledger's labels for a gateway call. Raises a 400 that names the field at fault.

    `end_users` has the format's fields for an end user, by name: the first that is set counts.
    `job_code` is the body's, which wins over the header.
    """
    header = headers.get(JOB_CODE_HEADER)
    codes = {"metadata.job_code": job_code, JOB_CODE_HEADER: header and _decoded(header)}
    end_user, code = _first(end_users, LONGEST_END_USER), _first(codes, LONGEST_JOB_CODE)
    return Labels(tenant, "gateway", user=user, job_code=code, end_user=end_user)


def _first(fields: Mapping[str, object], longest: int) -> str:
    for name, given in fields.items():
        if given is None:
            continue
        if not isinstance(given, str) or NOT_TEXT.search(text := given.strip()):
            raise bad_field(name, _("It must be text, with no control characters."))
        if len(text) > longest:
            raise bad_field(name, _("It may have at most %(limit)d characters.") % {"limit": longest})
        if text:
            return text
    return ""


def _decoded(header: str) -> str:
    """Every header is read as Latin-1, and most clients write UTF-8."""
    with suppress(UnicodeError):
        return header.encode("latin-1").decode()
    return header
