"""Takes a test client's request to the gateway's own entry, and runs its steps on the test's thread."""

import asyncio
from contextvars import Context
from queue import SimpleQueue

from django.http import HttpResponse

from catalog.common import resumable
from catalog.common.locks import release_connection
from catalog.common.thread_pool import Threads
from routing.gateway.admission import Admission
from routing.gateway.application import Gateway
from routing.gateway.urls import PREFIX


class ThisThread(Threads):
    def __init__(self):
        super().__init__(1, release_connection)
        self.inbox = SimpleQueue()

    def _submit(self, step):
        self.inbox.put(step)

    def serve(self, request):
        done = Context().run(asyncio.run_coroutine_threadsafe, request, resumable._background.loop())
        done.add_done_callback(lambda _: self.inbox.put(None))
        while step := self.inbox.get():
            self._take(step, SimpleQueue())
        done.result()


def middleware(get_response):
    return lambda request: _exchange(request) if request.path.startswith(PREFIX) else get_response(request)


def _exchange(request):
    source = request.META["wsgi.input"] if "Transfer-Encoding" in request.headers else request
    body, sent, thread = source.read(), [], ThisThread()
    given = {name.lower(): text for name, text in request.headers.items()}
    given["content-length"] = given.get("content-length") or "0"
    headers = [(name.encode(), text.encode("latin-1")) for name, text in given.items()]

    async def receive():
        return {"type": "http.request", "body": body}

    async def send(message):
        sent.append(message)

    scope = {"method": request.method, "path": request.path, "headers": headers}
    thread.serve(Gateway(thread, Admission(1))(scope, receive, send))
    head, *pieces = sent
    assert not pieces[-1].get("more_body")
    headers = {name.decode(): text.decode("latin-1") for name, text in head["headers"]}
    return HttpResponse(b"".join(each["body"] for each in pieces), status=head["status"], headers=headers)
