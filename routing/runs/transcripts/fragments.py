"""Stores JSON values so that the text they share is stored once.

A value is cut into fragments at places that its content picks, so the same text gives the same fragments
wherever it stands. The list of their digests is cut in the same way, until one digest is left. A prompt that
repeats an earlier one and adds a turn so costs that turn, and not even a list of the earlier ones.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any
from uuid import UUID
from zlib import crc32

from catalog.common import sql
from catalog.common.steps import ROWS_PER_STEP
from catalog.common.text import storable

DIGEST_LENGTH = 32
# Of a fragment, in characters. A line is never cut, and the shortest holds several digests.
SHORTEST, USUAL, LONGEST = 128, 1024, 8192
STORED = "SELECT digest, {} FROM routing_fragment WHERE run_id = %s AND digest IN ({})"
STORE = "INSERT INTO routing_fragment (run_id, digest, text) VALUES {} ON CONFLICT DO NOTHING"


class Cut:
    """A value in fragments."""

    def __init__(self, value: Any) -> None:
        # A real line end means nothing in JSON, so these can be dropped.
        whole = storable(json.dumps(value, ensure_ascii=False, separators=(",\n", ": ")))
        lines = whole.replace("\\n", "\\n\n").split("\n")
        self.fragments: dict[str, str] = {}
        depth = 0
        while len(lines := [self._add(text) for text in _grouped(lines)]) > 1:
            depth += 1
        self._address = f"{depth}:{lines[0]}"

    def save(self, run_id: UUID) -> str:
        """Gives the address that `load` takes."""
        held = dict(_stored(run_id, list(self.fragments), "id"))
        new = [(run_id.hex, digest, text) for digest, text in self.fragments.items() if digest not in held]
        for start in range(0, len(new), ROWS_PER_STEP):
            some = new[start : start + ROWS_PER_STEP]
            sql.change(STORE.format(", ".join(["(%s, %s, %s)"] * len(some))), list(chain(*some)))
        return self._address

    def _add(self, text: str) -> str:
        digest = hashlib.sha256(text.encode()).hexdigest()[:DIGEST_LENGTH]
        self.fragments[digest] = text
        return digest


def load(run_id: UUID, address: str) -> Any:
    depth, text = address.split(":")
    for _ in range(int(depth) + 1):
        digests = [text[start : start + DIGEST_LENGTH] for start in range(0, len(text), DIGEST_LENGTH)]
        texts = dict(_stored(run_id, digests, "text"))
        text = "".join(texts[digest] for digest in digests)
    return json.loads(text)


def _stored(run_id: UUID, digests: Sequence[str], column: str) -> Iterator[tuple[str, Any]]:
    for start in range(0, len(digests), ROWS_PER_STEP):
        some = digests[start : start + ROWS_PER_STEP]
        yield from sql.rows(STORED.format(column, sql.slots(len(some))), [run_id.hex, *some])


def _grouped(lines: Iterable[str]) -> Iterator[str]:
    text = ""
    for line in lines:
        if text and len(line) >= USUAL:  # It stands alone, or each new neighbour would store it again.
            yield text
            text = ""
        text += line
        if len(text) >= LONGEST or (len(text) >= SHORTEST and crc32(line.encode()) % USUAL < len(line)):
            yield text
            text = ""
    if text:
        yield text
