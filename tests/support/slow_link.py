"""A proxy on localhost that stands for a home connection to a distant server."""

import queue
import socket
import threading
import time
from contextlib import suppress


class SlowLink:
    """Forwards its `port` to a local one. Once `is_slow`, it delays and throttles each way."""

    def __init__(self, target_port, bits_per_second=20e6, delay=0.1):
        self._target, self._rate, self._delay = target_port, bits_per_second / 8, delay
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.is_slow = False
        self.bytes = {"down": 0, "up": 0}
        self._free_at = {"down": 0.0, "up": 0.0}
        self._sockets = []
        _start(self._accept)

    def cut(self):
        """Drop every connection, with whatever is on its way."""
        while self._sockets:
            with suppress(OSError), self._sockets.pop() as end:
                end.shutdown(socket.SHUT_RDWR)

    def close(self):
        with suppress(OSError), self._listener:
            self._listener.shutdown(socket.SHUT_RDWR)
        self.cut()

    def _accept(self):
        with suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                far = socket.create_connection(("127.0.0.1", self._target))
                for way, source, target in (("up", near, far), ("down", far, near)):
                    target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    self._sockets.append(target)
                    _start(self._read, way, source, parcels := queue.SimpleQueue())
                    _start(self._write, target, parcels)

    def _read(self, way, source, parcels):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                self.bytes[way] += len(data)
                if self.is_slow:
                    start = max(self._free_at[way], time.monotonic())
                    self._free_at[way] = start + len(data) / self._rate
                parcels.put((self._free_at[way] + self._delay, data))
        parcels.put(None)

    def _write(self, target, parcels):
        with suppress(OSError):
            for due, data in iter(parcels.get, None):
                time.sleep(max(due - time.monotonic(), 0))
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)


def _start(function, *arguments):
    threading.Thread(target=function, args=arguments, daemon=True).start()
