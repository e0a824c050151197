"""Pays and streams an answer, at URLs that are written in its code. Usage: hard_coded.py CLIENT [fixed]

It retries the payment with no idempotency key, and takes a stream that just ends for a whole one.
"""

import asyncio
import json
import sys
import time

CLIENT, IS_FIXED = sys.argv[1], "fixed" in sys.argv
QUESTION = {"model": "gpt-4o", "stream": True, "messages": [{"role": "user", "content": "Is order 4417 paid?"}]}


def with_httpx(url, body, headers):
    import httpx

    return httpx.post(url, json=body, headers=headers).raise_for_status().text


def with_requests(url, body, headers):
    import requests

    reply = requests.post(url, json=body, headers=headers, timeout=10)
    reply.raise_for_status()
    return reply.content.decode()


def with_aiohttp(url, body, headers):
    import aiohttp

    async def post():
        async with aiohttp.ClientSession(raise_for_status=True) as session:
            return await (await session.post(url, json=body, headers=headers)).text()

    return asyncio.run(post())


def with_urllib(url, body, headers):
    import urllib.request

    request = urllib.request.Request(url, json.dumps(body).encode(), {"Content-Type": "application/json", **headers})
    return urllib.request.urlopen(request, timeout=10).read().decode()


post = globals()[f"with_{CLIENT}"]
for pause in [0.2, None]:
    try:
        post("https://pay.example.com/charges", {"amount": 1990}, {"Idempotency-Key": "4417"} if IS_FIXED else {})
        break
    except Exception:
        if pause is None:
            raise
        time.sleep(pause)

stream = post("https://api.openai.com/v1/chat/completions", QUESTION, {})
if IS_FIXED and "[DONE]" not in stream:
    sys.exit("The answer was cut short.")
chunks = [json.loads(line[6:]) for line in stream.splitlines() if line.startswith("data: {")]
print("".join(choice["delta"].get("content") or "" for chunk in chunks for choice in chunk["choices"]))
