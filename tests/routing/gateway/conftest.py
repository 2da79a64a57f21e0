import httpx
import openai
import pytest

from finops.identity import keys
from finops.models import Tenant
from tests.support.web_server import application


@pytest.fixture
def key(database):
    return keys.create_key(Tenant.objects.get(), "billing")


@pytest.fixture
def http(key):
    with httpx.Client(transport=httpx.WSGITransport(application), base_url="http://127.0.0.1") as client:
        client.headers["Authorization"] = f"Bearer {key}"
        yield client


@pytest.fixture
def client(key, http, providers):
    """The official client."""
    return openai.OpenAI(base_url="http://127.0.0.1/v1", api_key=key, http_client=http, max_retries=0)
