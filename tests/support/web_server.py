"""The web server on a real socket, in a thread of this process."""

import threading
from contextlib import contextmanager

from geo_site.server.application import Django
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
