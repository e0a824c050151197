"""A FastAPI service that streams the model's answer on to its caller."""

from collections.abc import AsyncIterator

from fastapi import FastAPI
from fastapi.responses import StreamingResponse
from openai import AsyncOpenAI

app = FastAPI()
model = AsyncOpenAI(timeout=5)


@app.get("/ask")
async def ask(question: str) -> StreamingResponse:
    messages = [{"role": "user", "content": question}]
    stream = await model.chat.completions.create(model="gpt-4o", messages=messages, stream=True)

    async def words() -> AsyncIterator[str]:
        async for chunk in stream:
            if chunk.choices:
                yield chunk.choices[0].delta.content or ""

    return StreamingResponse(words(), media_type="text/plain")
