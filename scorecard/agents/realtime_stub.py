"""Stands in for OpenAI's Realtime API. Its arguments are a port, and the text of every response."""

import json
import sys
import time

from websockets.sync.server import ServerConnection, serve

port, answer = sys.argv[1:]


def talk(connection: ServerConnection) -> None:
    connection.send(json.dumps({"type": "session.created", "session": {"type": "realtime"}}))
    for message in connection:
        if json.loads(message)["type"] == "response.create":
            for word in answer.split():
                connection.send(json.dumps({"type": "response.output_text.delta", "delta": f"{word} "}))
                time.sleep(0.02)
            connection.send(json.dumps({"type": "response.done", "response": {"status": "completed"}}))


with serve(talk, "127.0.0.1", int(port)) as server:
    server.serve_forever()
