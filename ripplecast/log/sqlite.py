"""The log on SQLite, with one partition to a topic."""

import asyncio
import contextlib
import time
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import get_args

from ripplecast.errors import Stale
from ripplecast.log import Batch, Message, Span, Topic
from ripplecast.settings import Settings
from ripplecast.sqlite import Database

# `written` is the topic's running total of bytes, which makes trimming by size a comparison.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS topics (name TEXT PRIMARY KEY, id TEXT, start INT, next INT, written INT);
CREATE TABLE IF NOT EXISTS records (
    topic TEXT, position INT, time REAL, written INT, value BLOB, PRIMARY KEY (topic, position)
)
"""
BATCH_BYTES = 2 * 2**20


class SqliteLog:
    def __init__(self, path: Path, settings: Settings) -> None:
        self._database = Database(
            path, _SCHEMA, page_bytes=2**15
        )  # records are large, and each page is a write
        self._settings = settings
        self._arrivals = {topic: asyncio.Event() for topic in get_args(Topic)}
        with self._database.transaction() as sql:
            for topic in get_args(Topic):
                sql.execute("INSERT OR IGNORE INTO topics VALUES (?, ?, 0, 0, 0)", (topic, uuid.uuid4().hex))

    async def partitions(self, topic: Topic) -> int:
        return 1

    async def spans(self, topic: Topic) -> list[Span]:
        return [await asyncio.to_thread(self._span, topic)]

    async def append(self, messages: Sequence[Message]) -> None:
        await asyncio.to_thread(self._append, messages)
        for message in messages:
            self._arrivals[message.topic].set()

    async def consumer(self, topic: Topic) -> "SqliteConsumer":
        return SqliteConsumer(self, topic, self._arrivals[topic])

    async def newest(self, topic: Topic, count: int) -> list[bytes]:
        def read() -> list[bytes]:
            query = "SELECT value FROM records WHERE topic = ? ORDER BY position DESC LIMIT ?"
            with self._database.transaction() as sql:
                return [value for (value,) in sql.execute(query, (topic, count))]

        return await asyncio.to_thread(read)

    async def close(self) -> None:
        self._database.close()

    def read(self, topic: Topic, position: int) -> list[Batch]:
        span = self._span(topic)
        if not span.start <= position <= span.end:
            raise Stale(f"{topic} no longer holds offset {position}")
        values: list[bytes | None] = []
        size = 0
        query = "SELECT value FROM records WHERE topic = ? AND position >= ? ORDER BY position"
        with self._database.transaction() as sql, contextlib.closing(sql.cursor()) as cursor:
            for (value,) in cursor.execute(query, (topic, position)):
                values.append(value)
                size += len(value)
                if size >= BATCH_BYTES:
                    break
        end = position + len(values)
        return [Batch(0, values, list(range(position, end)), end)] if values else []

    def trim(self, topic: Topic, processed: int) -> None:
        """Drop what is processed and past retention. The topics that no worker reads go with it."""
        self._trim(topic, processed, self._settings.log_retention)
        self._trim("dead-letters", self._span("dead-letters").end, self._settings.dead_letter_retention)
        self._trim("alerts", self._span("alerts").end, self._settings.log_retention)

    def _trim(self, topic: Topic, processed: int, retention: float) -> None:
        budget = self._settings.embedded_log_megabytes * 2**20
        with self._database.transaction() as sql:
            first_kept = sql.execute(
                "SELECT position FROM records WHERE topic = :topic AND position < :processed"
                " AND time > :since AND written > (SELECT written FROM topics WHERE name = :topic) - :budget"
                " ORDER BY position LIMIT 1",
                {"topic": topic, "processed": processed, "since": time.time() - retention, "budget": budget},
            ).fetchone()
            start = first_kept[0] if first_kept else processed
            if sql.execute("DELETE FROM records WHERE topic = ? AND position < ?", (topic, start)).rowcount:
                sql.execute("UPDATE topics SET start = ? WHERE name = ?", (start, topic))

    def _span(self, topic: Topic) -> Span:
        with self._database.transaction() as sql:
            return Span(
                *sql.execute("SELECT id, start, next FROM topics WHERE name = ?", (topic,)).fetchone()
            )

    def _append(self, messages: Sequence[Message]) -> None:
        with self._database.transaction() as sql:
            for topic, _, value in messages:
                sql.execute(
                    "INSERT INTO records SELECT name, next, ?, written, ? FROM topics WHERE name = ?",
                    (time.time(), value, topic),
                )
                sql.execute(
                    "UPDATE topics SET next = next + 1, written = written + ? WHERE name = ?",
                    (len(value), topic),
                )


class SqliteConsumer:
    def __init__(self, log: SqliteLog, topic: Topic, arrival: asyncio.Event) -> None:
        self._log = log
        self._topic: Topic = topic
        self._arrival = arrival

    def assigned(self) -> set[int]:
        return {0}

    async def poll(self, positions: Mapping[int, int], wait: float) -> list[Batch]:
        self._arrival.clear()
        if batches := await asyncio.to_thread(self._log.read, self._topic, positions[0]):
            return batches
        try:
            await asyncio.wait_for(self._arrival.wait(), wait)
        except TimeoutError:
            return []
        return await asyncio.to_thread(self._log.read, self._topic, positions[0])

    async def acknowledge(self, positions: Mapping[int, int]) -> None:
        await asyncio.to_thread(self._log.trim, self._topic, positions[0])

    async def close(self) -> None:
        """There is no group to leave."""
