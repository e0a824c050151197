"""Relays each connection to a port, through a CONNECT tunnel if a host is named. wrk cannot open one itself."""

import argparse
import asyncio
import contextlib


async def copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    with contextlib.suppress(ConnectionError), contextlib.closing(sink):
        while data := await source.read(1 << 16):
            sink.write(data)
            await sink.drain()


async def serve(listen: int, port: int, host: str | None) -> None:
    async def relay(from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        from_proxy, to_proxy = await asyncio.open_connection("127.0.0.1", port)
        if host:
            to_proxy.write(f"CONNECT {host} HTTP/1.1\r\nHost: {host}\r\n\r\n".encode())
            await from_proxy.readuntil(b"\r\n\r\n")
        await asyncio.gather(copy(from_client, to_proxy), copy(from_proxy, to_client))

    server = await asyncio.start_server(relay, "127.0.0.1", listen)
    await server.serve_forever()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("listen", type=int)
    parser.add_argument("port", type=int)
    parser.add_argument("--host")
    options = parser.parse_args()
    asyncio.run(serve(options.listen, options.port, options.host))
