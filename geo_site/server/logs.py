"""Log lines, as text or as JSON, with no secret in them."""

import json
import logging
from datetime import UTC, datetime
from typing import Any

from django.conf import settings

from catalog.accounts import SHORTEST_KEY, without_keys
from catalog.common.outages import outage_behind
from geo_site.environment import setting

SECRET_SETTINGS = ("EMAIL_URL", "DATABASE_URL", "CELERY_BROKER_URL", "GEO_METRICS_TOKEN", "GEO_SECRET_KEY")


class Formatter(logging.Formatter):
    def formatException(self, ei: Any) -> str:
        """An outage fails every write, so it gets one line each time and no traceback."""
        return str(ei[1]).partition("\n")[0] if outage_behind(ei[1]) else super().formatException(ei)


class KeylessFormatter(Formatter):
    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")

    def format(self, record: logging.LogRecord) -> str:
        return _without_secrets(super().format(record))


class JsonFormatter(Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(),
            "level": record.levelname.lower(),
            "logger": record.name,
            "process": record.process,
            "message": _without_secrets(record.getMessage()),
            **getattr(record, "facts", {}),
        }
        if record.exc_info:
            line["exception"] = _without_secrets(self.formatException(record.exc_info))
        return json.dumps(line)


def _without_secrets(text: str) -> str:
    text = without_keys(text)
    mail_password = settings.GEO_MAIL_SERVER.get("password", "")
    from_environment = (
        *settings.GEO_ALERT_URLS,
        *settings.GEO_ENCRYPTION_KEYS,
        *map(setting, SECRET_SETTINGS),
    )
    secrets = (*from_environment, mail_password)
    for secret in (each for each in secrets if len(each) >= SHORTEST_KEY):
        text = text.replace(secret, "[secret]")
    return text
