from importlib import import_module

from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

# Importing these connects their signal receivers.
LISTENERS = (
    "alerts.sender",
    "alerts.triggers",
    "ceilings.setting",
    "ceilings.waiters",
    "reconciliation.posting",
    "metering.sending",
)


class FinopsConfig(AppConfig):
    name = "finops"
    verbose_name = _("Money and people")

    def ready(self) -> None:
        for module in LISTENERS:
            import_module(f"finops.{module}")
