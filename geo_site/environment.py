"""Reading the environment. A bad value is refused by name, and never echoed: it may hold a password."""

import os
import re
import secrets
from collections.abc import Collection
from io import StringIO
from operator import methodcaller
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit
from zoneinfo import available_timezones

import environ
from django.core.exceptions import ImproperlyConfigured
from dotenv.parser import parse_stream
from filelock import FileLock
from platformdirs import user_data_path
from tzlocal import get_localzone_name

from catalog.accounts import is_web_address
from catalog.common.text import decode

# Set by `geo demo` for its own processes.
DEMO_FLAG = "GEO_IS_DEMO"
MAIL_PORTS = {"smtp": 25, "smtp+tls": 587, "smtp+ssl": 465, "smtps": 465}


def setting(name: str) -> str:
    return os.environ.get(name, "").strip()


def read_dotenv(path: Path, only: set[str] | None = None) -> None:
    if not os.path.isfile(path):  # noqa: PTH113  (pathlib raises in a folder that we may not enter)
        return
    try:
        content = path.read_bytes()
    except OSError as error:
        raise ImproperlyConfigured(f"Cannot read {path.name}: {error.strerror}.") from None
    values = {}
    for line in parse_stream(StringIO(decode(content, path.name), newline=None)):
        if line.error or (line.key and line.value is None):
            written = line.original.string
            number = line.original.line + written[: len(written) - len(written.lstrip())].count("\n")
            raise ImproperlyConfigured(f"Line {number} of {path.name} is not of the form NAME=value.")
        if line.key and line.value is not None:
            values[line.key.upper()] = line.value
    for name, value in values.items():
        if only is None or name in only:
            os.environ.setdefault(name, value)


def data_folder(*, is_demo: bool) -> Path:
    home = Path(setting("GEO_HOME") or user_data_path("geo-orchestrator")).expanduser().absolute()
    folder = home / "demo" if is_demo else home
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(f"GEO_HOME: cannot use {folder} as a folder: {error.strerror}.") from None
    if not os.access(folder, os.W_OK):
        raise ImproperlyConfigured(f"GEO_HOME: cannot write to {folder}.")
    return folder


def secret_key(folder: Path) -> str:
    path = folder / "secret_key"
    with FileLock(folder / "secret_key.lock"):
        path.touch(mode=0o600)
        if not path.read_text():
            path.write_text(secrets.token_urlsafe(50))
        return path.read_text()


def database(url: str, folder: Path) -> dict[str, Any]:
    if not url:
        path = folder / "geo.sqlite3"
        if not path.exists():  # Closing a file that SQLite has open would drop its locks.
            path.touch(mode=0o600)
        return {
            "ENGINE": "geo_site.sqlite",
            "NAME": str(path.resolve()),  # Its log lies beside the file, not beside a link to it.
            "CONN_MAX_AGE": None,
            "OPTIONS": {
                "transaction_mode": "IMMEDIATE",
                "timeout": 60,
                "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON",
            },
        }
    problem = "DATABASE_URL must look like postgresql://user:password@host/name, or be unset for SQLite."
    try:
        config = environ.Env.db_url_config(url) if url.startswith(("postgres://", "postgresql://")) else {}
    except ValueError:
        config = {}
    if not config.get("NAME"):
        raise ImproperlyConfigured(problem)
    options = {"connect_timeout": 3, "pool": _pool_options(), **config.get("OPTIONS", {})}
    config["ENGINE"] = "geo_site.postgresql"
    # A server-side cursor outlives its transaction, and PgBouncer may then lend its connection to another.
    return {**config, "DISABLE_SERVER_SIDE_CURSORS": True, "OPTIONS": options}


def _pool_options() -> dict[str, Any]:
    """A pool that is back within seconds of its database, since a worker that is late loses its leases."""
    from psycopg_pool.base import AttemptWithBackoff

    from geo_site.postgresql.connection import Connection

    # No option sets the pause after a failed try or a broken connection, which would double each time.
    AttemptWithBackoff.INITIAL_DELAY, AttemptWithBackoff.DELAY_BACKOFF = 0.4, 1
    reconnecting = {"reconnect_timeout": 2, "reconnect_failed": methodcaller("check")}
    return {"min_size": 1, "max_size": 10, "connection_class": Connection, **reconnecting}


def broker_url(url: str, folder: Path) -> str:
    if url and not url.startswith(("redis://", "rediss://", "redis+socket://")):
        raise ImproperlyConfigured("CELERY_BROKER_URL must look like redis://host:6379/0, or be unset.")
    return url or f"sqla+sqlite:///{folder / 'queue.sqlite3'}"


def public_url() -> SplitResult | None:
    url = setting("GEO_PUBLIC_URL").rstrip("/")
    if url and (not is_web_address(url) or urlsplit(url).path):
        raise ImproperlyConfigured("GEO_PUBLIC_URL must look like https://geo.example.com, with no path.")
    return urlsplit(url) if url else None


def open_id() -> dict[str, str]:
    """The issuer, client and claim for single sign-on, or nothing where it is off."""
    names = ("GEO_OIDC_ISSUER", "GEO_OIDC_CLIENT_ID", "GEO_OIDC_CLIENT_SECRET")
    given = dict(zip(("issuer", "client_id", "client_secret"), map(setting, names), strict=True))
    if not any(given.values()):
        return {}
    if missing := [name for name in names if not setting(name)]:
        raise ImproperlyConfigured(f"Single sign-on also needs {' and '.join(missing)}.")
    url = urlsplit(given["issuer"]) if is_web_address(given["issuer"]) else None
    if not url or (url.scheme != "https" and url.hostname not in ("127.0.0.1", "localhost", "::1")):
        raise ImproperlyConfigured("GEO_OIDC_ISSUER must look like https://login.example.com.")
    return given | {"groups_claim": setting("GEO_OIDC_GROUPS_CLAIM") or "groups"}


def alert_urls() -> list[str]:
    """Split the list of Apprise URLs. These may hold commas, so one ends only where another begins."""
    typed = setting("GEO_ALERT_URLS").strip(",; ")
    urls = re.split(r"[\s,;]+(?=\w+://)", typed) if typed else []
    if not all(re.fullmatch(r"\w{1,32}://.*", url) for url in urls):
        raise ImproperlyConfigured(
            "GEO_ALERT_URLS must be Apprise URLs, such as jsons://host/path, between commas."
        )
    return list(dict.fromkeys(urls))


def mail_server(typed: str) -> tuple[dict[str, Any], str]:
    """The arguments of Django's SMTP backend, and the sender's address."""
    if not typed:
        return {}, ""
    problem = ImproperlyConfigured(
        "EMAIL_URL must look like smtp+tls://user:password@host:587?from=geo@example.com. "
        "It may also start with smtp+ssl or smtp. Percent-encode any / ? # in the password."
    )
    try:
        url = urlsplit(typed)
        port = url.port or MAIL_PORTS[url.scheme]
    except (ValueError, KeyError):
        raise problem from None
    sender = re.fullmatch(r"(?:from=([^&@\s]+@[^&@\s]+))?", unquote(url.query))
    if url.scheme not in MAIL_PORTS or not url.hostname or url.path.strip("/") or url.fragment or not sender:
        raise problem
    # Some write smtps for TLS from the first byte and some for STARTTLS. The port tells which.
    use_ssl = url.scheme == "smtp+ssl" or (url.scheme == "smtps" and port != MAIL_PORTS["smtp+tls"])
    user = unquote(url.username or "")
    server = {
        "host": url.hostname,
        "port": port,
        "username": user,
        "password": unquote(url.password or ""),
        "use_ssl": use_ssl,
        "use_tls": url.scheme != "smtp" and not use_ssl,
    }
    return server, sender[1] or (user if "@" in user else "geo-orchestrator@localhost")


def time_zone() -> str:
    typed = setting("GEO_TIME_ZONE")
    if not typed:
        return ""
    zone = next((name for name in available_timezones() if name.lower() == typed.lower()), None)
    if zone is None:
        raise ImproperlyConfigured(f"GEO_TIME_ZONE: “{typed}” is no time zone. One is America/Sao_Paulo.")
    return zone


def machine_zone() -> str:
    """The name of the machine's time zone, or "". Ask before Django loads, since that sets TZ."""
    try:
        return get_localzone_name() or ""
    except (LookupError, ValueError, OSError):
        return ""


def shared_secret_key() -> str:
    key = setting("GEO_SECRET_KEY")
    if 0 < len(key) < 32:
        raise ImproperlyConfigured("GEO_SECRET_KEY must have at least 32 random characters, or be unset.")
    return key


def encryption_keys() -> list[str]:
    """The keys of stored secrets that the environment gives. The first encrypts."""
    keys = setting("GEO_ENCRYPTION_KEY").replace(",", " ").split()
    if any(len(key) < 32 for key in keys):
        raise ImproperlyConfigured(
            "GEO_ENCRYPTION_KEY must be keys of at least 32 random characters, between commas, or be unset."
        )
    return [key for key in (*keys, shared_secret_key()) if key]


def most_gateway_calls() -> int:
    typed = setting("GEO_GATEWAY_MAX_CALLS") or "2000"
    if not re.fullmatch(r"[1-9][0-9]{0,5}", typed):
        raise ImproperlyConfigured("GEO_GATEWAY_MAX_CALLS must be a number from 1 to 999999, or be unset.")
    return int(typed)


def log_formatter() -> str:
    formatters = {"text": "KeylessFormatter", "json": "JsonFormatter"}
    if (name := setting("GEO_LOG_FORMAT").lower() or "text") not in formatters:
        raise ImproperlyConfigured("GEO_LOG_FORMAT must be text or json, or be unset.")
    return f"geo_site.server.logs.{formatters[name]}"


def language(known: Collection[str]) -> str:
    code = setting("GEO_LANGUAGE").lower().replace("_", "-") or "en"
    if code not in known:
        raise ImproperlyConfigured(f"GEO_LANGUAGE must be {' or '.join(known)}, or be unset.")
    return code
