"""How a provider is reached: its address, the proxy, the certificates, and each event loop's connections."""

import asyncio
import atexit
import ssl
from base64 import b64encode
from dataclasses import dataclass
from functools import cache, lru_cache
from urllib.request import getproxies, proxy_bypass_environment  # type: ignore[attr-defined]

import aiohttp
from yarl import URL

KEEP_ALIVE_SECONDS = 30
# The most that a stream buffers, and so the longest that reading it keeps the loop, is twice this.
READ_BYTES = 2**16


class BadAddress(Exception):
    pass


@dataclass(frozen=True)
class Route:
    url: URL
    # The `Authorization` header for a user and password in the address.
    basic: str
    proxy: URL | None
    trust: ssl.SSLContext | bool


@lru_cache(maxsize=256)
def route_to(address: str) -> Route:
    """It may read files. Raises `BadAddress`, or `OSError` or `ValueError` for a wrong setting."""
    try:
        url = URL(address)
        (url.raw_host or "").encode("idna")
    except ValueError:
        raise BadAddress from None
    if url.scheme not in ("http", "https") or not url.raw_host or not address.isprintable():
        raise BadAddress
    pair = f"{url.user or ''}:{url.password or ''}"
    basic = f"Basic {b64encode(pair.encode()).decode()}" if pair != ":" else ""
    proxy = _proxy_for(url)
    is_secure = "https" in (url.scheme, proxy and proxy.scheme)
    return Route(url.with_user(None), basic, proxy, _trust() if is_secure else True)


def _proxy_for(url: URL) -> URL | None:
    proxies = getproxies()
    named = proxies.get(url.scheme) or proxies.get("all")
    spared = [each.strip().removeprefix(f"{url.scheme}://") for each in proxies.get("no", "").split(",")]
    if not named or "*" in spared:
        return None
    if proxy_bypass_environment(f"{url.host}:{url.port}", {"no": ",".join(spared)}):
        return None
    proxy = URL(named if "://" in named else f"http://{named}")
    if proxy.scheme not in ("http", "https") or not proxy.host:
        raise ValueError("a proxy's address must start with http:// or https://")
    return proxy


@cache
def _trust() -> ssl.SSLContext:
    from httpx import create_ssl_context  # It heeds SSL_CERT_FILE and SSL_CERT_DIR, as for web pages.

    return create_ssl_context()


class _Connector(aiohttp.TCPConnector):
    def __del__(self, *_: object) -> None:
        """Its idle connections end with the process. A forked child must not close its parent's."""


_sessions: dict[asyncio.AbstractEventLoop, aiohttp.ClientSession] = {}


def session_of(loop: asyncio.AbstractEventLoop) -> aiohttp.ClientSession:
    """Call it on that loop. A forked child has a new loop, and so shares no socket with its parent."""
    if loop not in _sessions:
        for ended in [each for each in list(_sessions) if each.is_closed()]:
            _sessions.pop(ended).detach()
        resolver = aiohttp.ThreadedResolver()
        _sessions[loop] = aiohttp.ClientSession(
            connector=_Connector(limit=0, keepalive_timeout=KEEP_ALIVE_SECONDS, resolver=resolver),
            cookie_jar=aiohttp.DummyCookieJar(),
            read_bufsize=READ_BYTES,
            max_line_size=READ_BYTES,
            max_field_size=READ_BYTES,
        )
    return _sessions[loop]


@atexit.register
def _let_go() -> None:
    """A session that is collected while open writes a warning."""
    for session in list(_sessions.values()):
        session.detach()
