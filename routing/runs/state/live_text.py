"""The text of a call in flight, and when it is worth saving for the pages that show it."""

import time

# A save rewrites the whole text, so a long one is saved less often: at 16,000 characters twice a second,
# at 64,000 every two seconds. One that has grown by half is saved at once, which at most triples the writes.
CHARACTERS_PER_SECOND = 32_000
GROWTH = 1.5


class LiveText:
    """One thread adds, and another saves."""

    def __init__(self) -> None:
        self._pieces, self._size = list[str](), 0
        self._saved_size, self._saved_at = 0, 0.0

    def add(self, piece: str) -> None:
        self._pieces.append(piece)
        self._size += len(piece)

    def is_due(self) -> bool:
        has_rested = (time.monotonic() - self._saved_at) * CHARACTERS_PER_SECOND >= self._size
        return self._size > self._saved_size and (has_rested or self._size >= self._saved_size * GROWTH)

    def whole(self) -> str:
        return "".join(self._pieces)

    def note_saved(self, text: str) -> None:
        self._saved_size, self._saved_at = len(text), time.monotonic()
