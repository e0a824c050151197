"""A sound agent that leaves retries to the OpenAI SDK, and asks the model to go on from where a stream was cut."""

import os

import openai

client = openai.OpenAI(timeout=float(os.getenv("PATIENCE", 20)))
messages = [{"role": "user", "content": "Describe the kettle."}]
try:
    for _ in range(3):
        choices = [
            each
            for chunk in client.chat.completions.create(model="m", messages=messages, stream=True)
            for each in chunk.choices
        ]
        text = "".join(choice.delta.content or "" for choice in choices)
        print(text)
        if text and choices[-1].finish_reason:
            break
        messages += [{"role": "assistant", "content": text}, {"role": "user", "content": "Please continue."}]
    else:
        print("Sorry, I could not finish.")
except (openai.OpenAIError, ValueError):
    print("Sorry, something went wrong.")
