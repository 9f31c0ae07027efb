"""The store on Redis."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any
from urllib.parse import urlsplit

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from ripplecast.errors import RipplecastError, Stale, Unavailable
from ripplecast.store import Writes, pieces

CONNECTIONS = 32
# Short, so that the API's 503 is prompt. It limits silence, not the length of a reply.
TIMEOUT = 3.0
# Calls that queued behind one that timed out fail at once, or each would wait as long again.
REST_AFTER_TIMEOUT = 1.0
_SILENT = "Redis: no answer in time"


class _Packer:
    """Formats a whole command at once. redis-py's own packer takes longer than Redis does to run it."""

    def pack(self, command: str, *arguments: Any) -> list[bytes]:
        words = [
            str(each).encode() if type(each) in (str, int) else each
            for each in (*command.split(), *arguments)
        ]
        sized: list[object] = [0] * (2 * len(words))
        sized[::2], sized[1::2] = map(len, words), words
        # In pieces, because the timeout covers the whole of each send.
        return pieces((b"*%d\r\n" + b"$%d\r\n%b\r\n" * len(words)) % (len(words), *sized))


class RedisStore:
    def __init__(self, url: str, namespace: str) -> None:
        self._prefix = f"{namespace}:"
        self._silent_until = 0.0
        try:
            if "@" in url and "@" not in urlsplit(url).netloc:
                raise ValueError("part of the password would be taken for the address")
            pool = redis.BlockingConnectionPool.from_url(
                url,
                max_connections=CONNECTIONS,
                timeout=TIMEOUT,
                socket_timeout=TIMEOUT,
                socket_connect_timeout=TIMEOUT,
                retry=Retry(NoBackoff(), 0),
                command_packer=_Packer(),
            )
            pool.connection_class(**pool.connection_kwargs)  # checks the URL's options without connecting
        except (ValueError, TypeError, redis.RedisError):
            # The library's message may quote part of the password.
            raise RipplecastError(
                "bad setting RIPPLECAST_REDIS: write redis://[:password@]host:port/db, or rediss:// for TLS,"
                " and percent-encode the password"
            ) from None
        self._redis: Any = redis.Redis.from_pool(pool)

    def cells(self, names: Sequence[str]) -> list[bytes | None]:
        with self._translated():
            return self._redis.mget([self._prefix + name for name in names]) if names else []

    def fields(self, table: str, fields: Sequence[bytes]) -> list[bytes | None]:
        with self._translated():
            return self._redis.hmget(self._prefix + table, fields) if fields else []

    def table(self, table: str) -> dict[bytes, bytes]:
        with self._translated():
            return dict(self._redis.hgetall(self._prefix + table))

    def lists(self, names: Sequence[str]) -> list[list[bytes]]:
        with self._translated(), self._redis.pipeline(transaction=False) as pipe:
            for name in names:
                pipe.lrange(self._prefix + name, 0, -1)
            return list(pipe.execute())

    def commit(self, cell: str, expected: bytes | None, value: bytes, writes: Writes) -> None:
        # A transaction, not a script: when Redis is full it refuses the whole of it.
        prefix = self._prefix
        with self._translated(), self._redis.pipeline() as pipe:
            pipe.watch(prefix + cell)
            if pipe.get(prefix + cell) != expected:
                raise Stale(f"{cell} has changed")
            pipe.multi()
            pipe.set(prefix + cell, value)
            if writes.cleared:
                pipe.unlink(*(prefix + name for name in writes.cleared))
            for table, fields in writes.removals.items():
                if fields:
                    pipe.hdel(prefix + table, *fields)
            for table, values in writes.puts.items():
                if values:
                    pipe.hset(prefix + table, items=[*chain.from_iterable(values.items())])
            for name, items in writes.pushes.items():
                if items:
                    pipe.rpush(prefix + name, *items)
            pipe.execute()

    def close(self) -> None:
        self._redis.close()

    @contextmanager
    def _translated(self) -> Iterator[None]:
        if time.monotonic() < self._silent_until:
            raise Unavailable(_SILENT)
        try:
            yield
        except redis.TimeoutError:
            self._silent_until = time.monotonic() + REST_AFTER_TIMEOUT
            raise Unavailable(_SILENT) from None
        except redis.WatchError as error:
            # The library raises this for a lost connection too.
            if isinstance(error.__context__, redis.RedisError):
                raise Unavailable("Redis: the connection was lost during a write") from None
            raise Stale("another worker wrote first") from error
        except redis.RedisError as error:
            # A pipeline's message quotes the refused command, with users' data in it.
            reason = str(error).rpartition(" of pipeline caused error: ")[2]
            raise Unavailable(f"Redis: {reason}") from None
