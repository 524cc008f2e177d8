"""The queue between actors and a learner."""

import threading
from collections import deque


class TrajectoryQueue[Item]:
    """First in, first out, and bounded: a slow learner slows the actors."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._items: deque[Item] = deque()
        self._closed = False
        lock = threading.Lock()
        self._room, self._arrival = threading.Condition(lock), threading.Condition(lock)
        self._waiting = False
        self._wanted = 1  # by the learner that waits; waking it for each item would only cost the actors the GIL

    def append(self, item: Item) -> bool:
        """Waits for room. Returns False, without adding the item, once the queue is closed."""
        with self._room:
            self._room.wait_for(lambda: self._closed or len(self._items) < self._capacity)
            if self._closed:
                return False
            self._items.append(item)
            if len(self._items) >= self._wanted:
                self._arrival.notify()
            return True

    def offer(self, item: Item) -> bool:
        """Never waits: a full queue drops its oldest item. Returns whether it did."""
        with self._room:
            if full := len(self._items) >= self._capacity:
                self._items.popleft()
            self._items.append(item)
            if len(self._items) >= self._wanted:
                self._arrival.notify()
            return full

    def take(self, count: int) -> list[Item] | None:
        """Waits for the `count` oldest items. Returns None once the queue is closed. For one thread only."""
        if count > self._capacity:
            raise ValueError(f"a queue of {self._capacity} can never hold a batch of {count}")
        with self._arrival:
            self._wanted, self._waiting = count, True
            self._arrival.wait_for(lambda: self._closed or len(self._items) >= count)
            self._waiting = False
            if self._closed:
                return None
            self._room.notify_all()
            return [self._items.popleft() for _ in range(count)]

    def starved(self) -> bool:
        """Whether the learner has done all that it can, and waits for more."""
        with self._arrival:
            return self._waiting and len(self._items) < self._wanted

    def size(self) -> int:
        return len(self._items)

    def reopen(self) -> None:
        """With what it held when it was closed."""
        self._closed = False

    def close(self) -> None:
        """Wakes everyone who waits."""
        with self._room:
            self._closed = True
            self._room.notify_all()
            self._arrival.notify_all()
