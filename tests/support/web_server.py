"""The web server on a real socket, in a thread of this process."""

import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from json import dumps

from geo_site.server.django_site import Django
from geo_site.server.processes import listen
from geo_site.server.web import WebServer

# For a client with no socket.
application = Django()


@contextmanager
def web_server(most_calls=100):
    server, listener = WebServer(most_calls), listen("127.0.0.1", 0)
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    thread = threading.Thread(target=server.run, args=[[listener]])
    thread.start()
    try:
        yield url
    finally:
        server.should_exit = True
        thread.join()


def start_stream(url, key, text, path="/v1/chat/completions"):
    body = {"model": "haiku-5.5", "max_tokens": 50, "messages": [{"role": "user", "content": text}]}
    line = HTTPConnection(url.removeprefix("http://"), timeout=30)
    line.request("POST", path, dumps(body | {"stream": True}), {"X-Api-Key": key})
    return closing(line)
