"""Gives our MCP endpoint to an agent that only takes servers on standard input and output.

It runs in the agent's sandbox, so it uses only the standard library.
"""

import json
import os
import sys
import threading
import urllib.request

_writing = threading.Lock()


def _relay(line: bytes) -> None:
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    headers["Authorization"] = f"Bearer {os.environ['SWARMWEB_TOKEN']}"
    try:
        with urllib.request.urlopen(urllib.request.Request(os.environ["SWARMWEB_TOOLS"], line, headers)) as response:
            answer = json.loads(response.read() or "null")
    except OSError as error:
        failure = {"code": -32603, "message": f"Swarmweb did not answer: {error}"}
        answer = {"jsonrpc": "2.0", "id": json.loads(line).get("id"), "error": failure}
    if answer and answer.get("id") is not None:
        with _writing:
            print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    for asked in sys.stdin.buffer:
        threading.Thread(target=_relay, args=[asked], daemon=True).start()
