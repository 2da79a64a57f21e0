"""The product's settings, cut off from the developer's keys, `.env` file and data folder."""

import atexit
import contextlib
import os
import shutil
import tempfile

UNPREFIXED = ("DATABASE_URL", "CELERY_BROKER_URL", "LOCAL_MODEL", "EMAIL_URL")

for name in list(os.environ):
    is_ours = name in UNPREFIXED or (name.startswith("GEO_") and not name.startswith("GEO_TEST_"))
    if is_ours or name.endswith(("_API_KEY", "_BASE_URL")):
        del os.environ[name]

os.environ["GEO_HOME"] = tempfile.mkdtemp(prefix="geo-tests-")
os.environ.update(GEO_SEARCH_MODELS="off", TZ="UTC")
atexit.register(shutil.rmtree, os.environ["GEO_HOME"], ignore_errors=True)
if os.environ.get("GEO_TEST_POSTGRESQL"):
    # The `database` fixture starts a server and fills in its port.
    os.environ["DATABASE_URL"] = "postgresql://geo@127.0.0.1:1/postgres"

with contextlib.chdir(os.environ["GEO_HOME"]):
    from geo_site.settings import *  # noqa: F403

MIDDLEWARE = ["tests.support.gateway.middleware", *MIDDLEWARE]  # noqa: F405
CELERY_BROKER_URL = "memory://localhost"
# Otherwise each test client would list every static file.
WHITENOISE_AUTOREFRESH = True
PASSWORD_HASHERS = ["tests.support.hashing.OneRound"]
