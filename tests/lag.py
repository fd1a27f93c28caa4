"""A slow network on loopback: a proxy that delays everything, websockets included."""

import queue
import socket
import socketserver
import threading
import time
from contextlib import contextmanager, suppress


def _forward(source, target, delay):
    under_way = queue.SimpleQueue()

    def deliver():
        with suppress(OSError):
            while (parcel := under_way.get())[1]:
                time.sleep(max(parcel[0] - time.monotonic(), 0))
                target.sendall(parcel[1])
            target.shutdown(socket.SHUT_WR)

    (delivering := threading.Thread(target=deliver, daemon=True)).start()
    with suppress(OSError):
        while chunk := source.recv(1 << 20):
            under_way.put((time.monotonic() + delay(), chunk))
    under_way.put((0, b""))
    delivering.join()


@contextmanager
def lagging(port):
    """Yields the proxy, with its `url`. Set its `seconds`, each way, once the page has loaded."""

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", port)) as behind:
                threading.Thread(target=_forward, args=(behind, self.request, delay), daemon=True).start()
                _forward(self.request, behind, delay)

    def delay():
        return proxy.seconds

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as proxy:
        proxy.daemon_threads, proxy.seconds, proxy.url = True, 0, f"http://localhost:{proxy.server_address[1]}"
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield proxy
        proxy.shutdown()
