"""One conversation in each of the gateway's formats, through its maker's own client and types."""

import json
from base64 import b64encode
from dataclasses import dataclass
from functools import cache
from typing import get_args

import anthropic
import httpx2
import openai
from anthropic.types import ErrorResponse, Message, RawMessageStreamEvent
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from openai.types.responses import Response, ResponseStreamEvent

from tests.support.web_server import application

CITY = {
    "type": "object",
    "properties": {"city": {"type": "string"}},
    "required": ["city"],
    "additionalProperties": False,
}
WHOLE = {"/v1/chat/completions": ChatCompletion, "/v1/responses": Response, "/v1/messages": Message}


@dataclass
class Heard:
    text: str
    calls: list  # The id and the arguments of each.
    prompt_tokens: int
    output_tokens: int


def openai_client(key):
    return openai.OpenAI(base_url="http://127.0.0.1/v1", api_key=key, http_client=_http(), max_retries=0)


def anthropic_client(key):
    # With its default timeout, the client refuses a large cap on a whole answer.
    options = {"http_client": _http(), "max_retries": 0, "timeout": 60}
    return anthropic.Anthropic(base_url="http://127.0.0.1", api_key=key, **options)


def events_in(text):
    """The data of each event. One that has a name must have it as its type too."""
    for event in text.split("\n\n"):
        lines = dict(line.split(": ", 1) for line in event.splitlines())
        if lines.get("data", "[DONE]") != "[DONE]":
            data = json.loads(lines["data"])
            assert lines.get("event") == data.get("type")
            yield data


def _http():
    return httpx2.Client(transport=httpx2.WSGITransport(application), event_hooks={"response": [_validate]})


def _validate(response):
    """The clients themselves take whatever comes."""
    response.read()
    path = response.url.path
    if not response.is_success or path not in WHOLE:
        return
    if response.headers["Content-Type"] == "application/json":
        WHOLE[path].model_validate_json(response.content, strict=True)
        return
    for data in events_in(response.text):
        if data.get("type") != "ping":
            _event_types(path)[data.get("type")].model_validate_json(json.dumps(data), strict=True)


@cache
def _event_types(path):
    if path == "/v1/chat/completions":
        return {None: ChatCompletionChunk}
    union = RawMessageStreamEvent if path == "/v1/messages" else ResponseStreamEvent
    kinds = get_args(get_args(union)[0])
    return {"error": ErrorResponse} | {get_args(k.model_fields["type"].annotation)[0]: k for k in kinds}


class Talk:
    """Keeps the history as a program would: by sending back what the client returned."""

    def __init__(self, client, model, *, streamed=False, **fields):
        self.client, self.streamed, self.history = client, streamed, []
        self.fields = {"model": model, **fields}

    def say(self, text, picture=None):
        """A picture is its bytes, or the text to send as its base64."""
        encoded = b64encode(picture).decode() if isinstance(picture, bytes) else picture
        content = [{"type": self.TEXT, "text": text}, self.picture(encoded)] if picture else text
        self.history.append({"role": "user", "content": content})
        return self.ask()

    def give(self, results):
        """Takes each result by its call's id."""
        self.history += self.results(results)
        return self.ask()


class ChatTalk(Talk):
    PATH, TEXT = "/v1/chat/completions", "text"
    TOOLS = {
        "tools": [{"type": "function", "function": {"name": "weather", "parameters": CITY, "strict": True}}]
    }
    SCHEMA = {"response_format": {"type": "json_schema", "json_schema": {"name": "place", "schema": CITY}}}
    ONE_CALL = {"parallel_tool_calls": False}
    connect = staticmethod(openai_client)

    def picture(self, encoded):
        return {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{encoded}"}}

    def results(self, results):
        return [{"role": "tool", "tool_call_id": call, "content": text} for call, text in results.items()]

    def ask(self):
        calls, fields = self.client.chat.completions, {**self.fields, "messages": self.history}
        if self.streamed:
            with calls.stream(**fields, stream_options={"include_usage": True}) as stream:
                reply = stream.get_final_completion()
        else:
            reply = calls.create(**fields)
        message, usage = reply.choices[0].message, reply.usage
        self.history.append(message)
        called = [(call.id, json.loads(call.function.arguments)) for call in message.tool_calls or ()]
        return Heard(message.content or "", called, usage.prompt_tokens, usage.completion_tokens)


class ResponsesTalk(Talk):
    PATH, TEXT = "/v1/responses", "input_text"
    TOOLS = {"tools": [{"type": "function", "name": "weather", "parameters": CITY, "strict": True}]}
    SCHEMA = {"text": {"format": {"type": "json_schema", "name": "place", "schema": CITY}}}
    ONE_CALL = ChatTalk.ONE_CALL
    connect = staticmethod(openai_client)

    def picture(self, encoded):
        return {"type": "input_image", "image_url": f"data:image/png;base64,{encoded}", "detail": "auto"}

    def results(self, results):
        return [{"type": "function_call_output", "call_id": c, "output": text} for c, text in results.items()]

    def ask(self):
        if self.streamed:
            with self.client.responses.stream(**self.fields, input=self.history) as stream:
                pieces = [event.delta for event in stream if event.type == "response.output_text.delta"]
                reply = stream.get_final_response()
            assert "".join(pieces) == reply.output_text
        else:
            reply = self.client.responses.create(**self.fields, input=self.history)
        self.history += reply.output
        called = [(c.call_id, json.loads(c.arguments)) for c in reply.output if c.type == "function_call"]
        return Heard(reply.output_text, called, reply.usage.input_tokens, reply.usage.output_tokens)


class MessagesTalk(Talk):
    PATH, TEXT = "/v1/messages", "text"
    TOOLS = {"tools": [{"name": "weather", "input_schema": CITY, "strict": True}]}
    SCHEMA = {"output_config": {"format": {"type": "json_schema", "schema": CITY}}}
    ONE_CALL = {"tool_choice": {"type": "auto", "disable_parallel_tool_use": True}}
    connect = staticmethod(anthropic_client)

    def picture(self, encoded):
        return {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": encoded}}

    def results(self, results):
        blocks = [{"type": "tool_result", "tool_use_id": c, "content": text} for c, text in results.items()]
        return [{"role": "user", "content": blocks}]

    def ask(self):
        fields = {"max_tokens": 2000, **self.fields, "messages": self.history}
        if self.streamed:
            with self.client.messages.stream(**fields) as stream:
                self.reply = stream.get_final_message()
        else:
            self.reply = self.client.messages.create(**fields)
        blocks, usage = self.reply.content, self.reply.usage
        self.history.append({"role": "assistant", "content": blocks})
        prompt = usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens
        text = "".join(block.text for block in blocks if block.type == "text")
        called = [(block.id, block.input) for block in blocks if block.type == "tool_use"]
        return Heard(text, called, prompt, usage.output_tokens)


FORMATS = {"chat": ChatTalk, "responses": ResponsesTalk, "messages": MessagesTalk}
