"""A synthetic collection: words by Zipf's law, and vectors that gather around topics as real ones do."""

from io import BytesIO

import numpy as np

from catalog.common.leases import Lease
from finops.identity.actors import Actor
from finops.models.groups import ReaderGroup
from retrieval.embedding import indexing
from retrieval.index import pgvector
from retrieval.ingestion import reading
from retrieval.ingestion.intake import Arrival, accept
from retrieval.models import Collection, VectorIndex
from retrieval.sections import Section

CHUNKS_PER_DOCUMENT, WORDS_PER_CHUNK = 100, 60
VOCABULARY, TOPICS = 30_000, 500
# One document in this many is open to everyone.
OPEN_EVERY = 100


class Corpus:
    def __init__(self, dimensions: int) -> None:
        self._random = np.random.default_rng(0)
        self._topics = self._random.normal(size=(TOPICS, dimensions))
        # The commonest words of a real text are stop words, which no index holds.
        weights = 1 / np.arange(20, VOCABULARY + 20)
        self._odds = np.cumsum(weights / weights.sum())

    def text(self, words: int) -> str:
        return " ".join(f"w{number}" for number in np.searchsorted(self._odds, self._random.random(words)))

    def vectors(self, count: int) -> np.ndarray:
        rows = self._random.choice(self._topics, count) + self._random.normal(
            size=(count, self._topics.shape[1])
        )
        return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype("<f4")

    def load(self, collection: Collection, group: ReaderGroup, chunks: int) -> tuple[np.ndarray, np.ndarray]:
        """Store the collection as ingestion would. Returns the chunks' ids and their vectors."""
        actor, index = Actor.at_the_terminal(), collection.indexes.get()
        indexing.choose_store(index, Lease(VectorIndex.objects.all(), index))
        chunk_ids, rows = [], self.vectors(chunks - chunks % CHUNKS_PER_DOCUMENT)
        for number, own_rows in enumerate(rows.reshape(-1, CHUNKS_PER_DOCUMENT, index.dimensions)):
            arrival = Arrival(f"{number}.txt", BytesIO(b"%d" % number), 1)
            readers = group if number % OPEN_EVERY else None
            document = accept(actor, collection, arrival, readers, is_claimed=True)
            passages = [Section("", self.text(WORDS_PER_CHUNK)) for _ in own_rows]
            reading.write(Lease(reading.waiting_documents(), document), passages)
            own_ids = list(document.chunks.order_by("pk").values_list("pk", flat=True))
            indexing.store(index, document, own_ids, own_rows)
            index.documents.add(document)
            chunk_ids += own_ids
        if index.is_in_pgvector:
            pgvector.add_graph_once_large(index)
        return np.array(chunk_ids), rows
