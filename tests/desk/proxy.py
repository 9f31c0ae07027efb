"""A reverse proxy that serves one loopback port under a path prefix, and nothing outside it."""

import contextlib
import re
import select
import socket
import socketserver
import threading

PREFIX = "/newsroom/trends"


@contextlib.contextmanager
def behind_prefix(port):
    """Gives the page's address."""

    class Forward(socketserver.BaseRequestHandler):
        def handle(self):
            request = self.request.recv(2**16)
            stripped = re.sub(rb"^(\w+) %b/" % PREFIX.encode(), rb"\1 /", request)
            if stripped == request:
                return
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)) as service:
                # One request a connection, so that only its first bytes need rewriting.
                service.sendall(stripped.replace(b"Connection: keep-alive", b"Connection: close"))
                other = {service: self.request, self.request: service}
                while data := (ready := select.select(other, [], [])[0][0]).recv(2**16):
                    other[ready].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Forward) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_address[1]}{PREFIX}/"
        finally:
            proxy.shutdown()
