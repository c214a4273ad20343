"""An agent's program that only joins its standard input and output to a port, where a test plays the agent."""

import os
import socket
import sys
import threading

link = socket.create_connection(("127.0.0.1", int(sys.argv[1])))


def pass_on_input():
    while chunk := os.read(0, 65536):
        link.sendall(chunk)


threading.Thread(target=pass_on_input, daemon=True).start()
for line in link.makefile("rb"):
    if line.startswith(b"exit "):
        _, code, complaint = line.decode().split(" ", 2)
        print(complaint, file=sys.stderr, flush=True)
        os._exit(int(code))
    sys.stdout.buffer.write(line)
    sys.stdout.buffer.flush()
os._exit(0)
