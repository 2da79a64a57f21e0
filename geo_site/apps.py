import threading
from importlib import import_module

from django.apps import AppConfig, apps
from django.db import connections
from django.db.models.signals import post_migrate

# Importing these makes the Celery app and connects their signal receivers.
LISTENERS = ("celery", "operations.telemetry")


class SiteConfig(AppConfig):
    name = "geo_site"

    def ready(self) -> None:
        from geo_site import installation

        # Django's own store looks for an event loop at each use, and no loop of ours uses the database.
        connections.close_all()
        connections._connections = threading.local()  # type: ignore[attr-defined]
        for module in LISTENERS:
            import_module(f"geo_site.{module}")
        post_migrate.connect(installation.install_defaults, sender=apps.get_app_config("routing"))
