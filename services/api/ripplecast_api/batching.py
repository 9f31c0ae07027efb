"""Serves the requests that arrive together with one piece of work."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

Question = TypeVar("Question")
Answer = TypeVar("Answer")


class Batcher(Generic[Question, Answer]):
    """Each answer is worked out after it was asked for, so none is staler than it would be alone."""

    def __init__(self, work: Callable[[list[Question]], Awaitable[Sequence[Answer]]]) -> None:
        self._work = work
        self._waiting: dict[asyncio.Future[Answer], Question] = {}
        self._working: asyncio.Task[None] | None = None

    def ask(self, question: Question) -> Awaitable[Answer]:
        answer: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        self._waiting[answer] = question
        self._working = self._working or asyncio.create_task(self._answer_all())
        return answer

    async def _answer_all(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting, {}
            try:
                for asker, answer in zip(batch, await self._work(list(batch.values())), strict=True):
                    if not asker.done():
                        asker.set_result(answer)
            except Exception as error:
                # Those who have waited behind a failure would otherwise wait for a second.
                batch, self._waiting = batch | self._waiting, {}
                for asker in batch:
                    if not asker.done():
                        asker.set_exception(error)
        self._working = None
