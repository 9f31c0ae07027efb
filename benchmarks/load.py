"""A bare HTTP client. httpx takes longer over a request than the server does."""

import asyncio
import itertools
import time
from collections.abc import Iterator, Sequence

CONNECTIONS = 64


async def timed_requests(port: int, paths: Iterator[str], seconds: float, rest: float = 0.0) -> list[float]:
    reader, writer = await asyncio.open_connection("127.0.0.1", port, limit=2**20)
    delays, end = [], time.perf_counter() + seconds
    while (began := time.perf_counter()) < end:
        writer.write(f"GET {next(paths)} HTTP/1.1\r\nhost: localhost\r\n\r\n".encode())
        head = await reader.readuntil(b"\r\n\r\n")
        assert head.startswith(b"HTTP/1.1 200"), head
        await reader.readexactly(int(head.partition(b"content-length: ")[2].partition(b"\r")[0]))
        delays.append(time.perf_counter() - began)
        if rest:
            await asyncio.sleep(rest)
    writer.close()
    return delays


async def request_rate(port: int, paths: Sequence[str], seconds: float) -> float:
    turns = itertools.cycle(paths)
    await timed_requests(port, turns, seconds / 10)
    began = time.perf_counter()
    clients = await asyncio.gather(*(timed_requests(port, turns, seconds) for _ in range(CONNECTIONS)))
    return sum(map(len, clients)) / (time.perf_counter() - began)
