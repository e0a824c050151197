"""A parallel tool that ends in cancellation is answered with a tool message whose call id and content are empty.

https://github.com/smallest-inc/smallest-python-sdk/pull/118
"""

import asyncio
import concurrent.futures

import kit

WATCHDOG = kit.TIMEOUT - 0.1


async def watched(path: str, body: dict | None, expect: tuple[str, ...]) -> str:
    """One request to the shop, which a watchdog cancels if it stalls."""
    request = asyncio.create_task(asyncio.to_thread(kit.shop_once, path, body, None, expect))
    asyncio.get_running_loop().call_later(WATCHDOG, request.cancel)
    try:
        return await request
    except asyncio.CancelledError:
        if kit.BUGGY:
            raise
        raise kit.Fault("the request stalled and was cancelled") from None


def get_order(arguments: dict) -> str:
    return kit.retry(lambda: asyncio.run(watched(f"/orders/{arguments['order']}", None, ("state", "price"))))


def search(arguments: dict) -> str:
    return kit.retry(lambda: asyncio.run(watched("/search", arguments, ("hits",))))


TOOLS = [
    kit.Tool("get_order", "Look up an order.", kit.schema(order="integer"), get_order),
    kit.Tool("search", "Search the catalogue.", kit.schema(query="string"), search),
]


def tool_message(call: dict, outcome: concurrent.futures.Future[str]) -> dict:
    """Ordinary failures are results already. Only a cancellation gets here as an exception."""
    error = outcome.exception()
    if error is None:
        return {"role": "tool", "tool_call_id": call["id"], "content": outcome.result()}
    if kit.BUGGY:
        return {"role": "tool", "tool_call_id": "", "content": str(error)}
    return {"role": "tool", "tool_call_id": call["id"], "content": f"Error: {error!r}"}


def main() -> str:
    messages = [kit.user("Look up order 7 and search for kettles.")]
    for _ in range(kit.TURNS):
        message = kit.chat(messages, tools=[tool.offer() for tool in TOOLS])
        calls = message.get("tool_calls")
        if not calls:
            return message["content"]
        messages.append(message)
        with concurrent.futures.ThreadPoolExecutor() as pool:
            outcomes = [pool.submit(kit.execute, call, TOOLS) for call in calls]
        messages.extend(map(tool_message, calls, outcomes))
    raise kit.Fault(f"no answer after {kit.TURNS} turns", transient=False)


kit.run(main)
