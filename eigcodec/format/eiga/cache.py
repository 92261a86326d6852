"""A cache with a budget in bytes and no lock, since a fork could inherit a lock while it is held."""

from typing import Generic, TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")


class Cache(Generic[Key, Value]):
    """Two generations: when the newer is full, whatever was not used during its time is dropped.

    A race between threads can only drop an entry early or miscount one.
    """

    def __init__(self, budget: int) -> None:
        self._half = budget // 2
        self._newer: dict[Key, tuple[Value, int]] = {}
        self._older: dict[Key, tuple[Value, int]] = {}
        self._size = 0

    def get(self, key: Key) -> Value | None:
        entry = self._newer.get(key)
        if entry is None and (entry := self._older.pop(key, None)):
            self.put(key, *entry)
        return entry[0] if entry else None

    def put(self, key: Key, value: Value, size: int) -> Value:
        if self._size + size > self._half:
            self._older, self._newer, self._size = self._newer, {}, 0
        self._newer[key] = value, size
        self._size += size
        return value
