"""Azure OpenAI, through its v1 API, where a deployment's name stands for the model."""

from catalog.wire.clouds.base import Ask, Cloud
from catalog.wire.http_messages import HttpRequest
from catalog.wire.vocabulary import Connection, Json


class Azure(Cloud):
    title = "Azure OpenAI"
    dialects = ("openai",)
    faults = {
        "deploymentnotfound": "no_model",
        "operationnotsupported": "no_model",
        "authenticationtypedisabled": "account",
        "too_many_requests": "transient",
        "no_capacity": "transient",
    }
    wordings = {r"access denied due to virtual network|public access is disabled": "account"}

    def call(self, connection: Connection, path: str, body: Json) -> tuple[str, Json]:
        resource = connection.base_url.removesuffix("/v1").removesuffix("/openai")
        return f"{resource}/openai/v1/{path}?api-version=v1", body

    def sign(self, connection: Connection, request: HttpRequest, ask: Ask) -> None:
        request.headers["api-key"] = connection.api_key
