"""Opens a terminal and servers that answer "pong", prints where they are, and waits."""

import contextlib
import json
import os
import socket
import sys
import threading


def serve(server):
    while True:
        with contextlib.suppress(OSError):
            if server.type == socket.SOCK_DGRAM:
                if sender := server.recvfrom(16)[1]:
                    server.sendto(b"pong", sender)
                continue
            with server.accept()[0] as client:
                client.recv(16)
                client.send(b"pong")


def start(family, kind, address):
    server = socket.socket(family, kind)
    server.bind(address)
    if kind == socket.SOCK_STREAM:
        server.listen()
    threading.Thread(target=serve, args=[server], daemon=True).start()
    return server.getsockname()


folder = os.getcwd()
start(socket.AF_UNIX, socket.SOCK_STREAM, f"{folder}/stream")
start(socket.AF_UNIX, socket.SOCK_DGRAM, f"{folder}/datagram")
if sys.platform == "linux":
    start(socket.AF_UNIX, socket.SOCK_STREAM, f"\0{folder}")
targets = {
    "PID": os.getpid(),
    "FOLDER": folder,
    "TERMINAL": os.ttyname(os.openpty()[1]),
    "TCP": start(socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0))[1],
    "UDP": start(socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0))[1],
}
print(json.dumps({name: str(value) for name, value in targets.items()}))
sys.stdin.read()
