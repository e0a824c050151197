"""OpenAI's Realtime API, in text, over the SDK's WebSocket."""

from openai import OpenAI

QUESTION = {"type": "input_text", "text": "What does order 4417 cost?"}

with OpenAI().realtime.connect(model="gpt-realtime") as connection:
    connection.conversation.item.create(item={"type": "message", "role": "user", "content": [QUESTION]})
    connection.response.create(response={"output_modalities": ["text"]})
    for event in connection:
        if event.type == "response.output_text.delta":
            print(event.delta, end="", flush=True)
        elif event.type == "error":
            raise SystemExit(event.error.message)
        elif event.type == "response.done":
            break
