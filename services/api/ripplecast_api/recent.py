"""Lets a crowd of readers with the same question share one answer."""

import threading
import time
from collections.abc import Callable, Hashable

from fastapi import Response

MAX_KEPT = 16
# A new cascade model changes answers, and is no part of their revision.
MAX_SECONDS = 0.25


class RecentAnswers:
    def __init__(self) -> None:
        self._kept: dict[Hashable, tuple[object, float, Response]] = {}
        self._lock = threading.Lock()

    def get(self, question: Hashable, revision: object, answer: Callable[[], Response]) -> Response:
        """`revision` must change whenever the data does, and have been read before `answer` reads any."""
        now = time.monotonic()
        kept = self._kept.get(question)
        if kept and kept[0] == revision and now - kept[1] < MAX_SECONDS:
            return kept[2]
        response = answer()
        with self._lock:
            self._kept.pop(question, None)
            self._kept[question] = revision, now, response
            if len(self._kept) > MAX_KEPT:
                del self._kept[next(iter(self._kept))]
        return response
