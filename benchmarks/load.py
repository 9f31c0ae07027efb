"""A bare HTTP client. httpx takes longer over a request than the server does."""

import asyncio
import itertools
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, closing

CONNECTIONS = 64


@asynccontextmanager
async def connected(port: int) -> AsyncIterator[Callable[[str], Awaitable[int]]]:
    """Gives a function that gets a path, and returns the status."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port, limit=2**20)

    async def get(path: str) -> int:
        writer.write(f"GET {path} HTTP/1.1\r\nhost: localhost\r\n\r\n".encode())
        head = await reader.readuntil(b"\r\n\r\n")
        await reader.readexactly(int(head.partition(b"content-length: ")[2].partition(b"\r")[0]))
        return int(head[9:12])

    with closing(writer):
        yield get


async def timed_requests(port: int, paths: Iterator[str], seconds: float, rest: float = 0.0) -> list[float]:
    async with connected(port) as get:
        delays, end = [], time.perf_counter() + seconds
        while (began := time.perf_counter()) < end:
            status = await get(next(paths))
            assert status == 200, status
            delays.append(time.perf_counter() - began)
            if rest:
                await asyncio.sleep(rest)
    return delays


async def request_rate(port: int, paths: Sequence[str], seconds: float) -> float:
    turns = itertools.cycle(paths)
    await timed_requests(port, turns, seconds / 10)
    began = time.perf_counter()
    clients = await asyncio.gather(*(timed_requests(port, turns, seconds) for _ in range(CONNECTIONS)))
    return sum(map(len, clients)) / (time.perf_counter() - began)
