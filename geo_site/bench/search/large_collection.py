"""Search before reranking in a large collection, against the bare queries under it."""

import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from statistics import mean, median

import numpy as np
import psycopg
from django.conf import settings
from django.db import connection

from catalog.common.errors import BadInput, Problem
from catalog.common.terminal import echo, echo_table
from finops.identity.actors import Actor
from finops.models import Tenant
from geo_site.bench.search.corpus import Corpus
from geo_site.bench.usage import usage_of
from geo_site.environment import DEMO_FLAG
from geo_site.server.processes import child_environment
from retrieval.embedding import local_models
from retrieval.index import pgvector
from retrieval.index.bm25 import best_of
from retrieval.index.terms import terms_sought
from retrieval.ingestion.collections import open_collection
from retrieval.models import Chunk, Collection, VectorIndex
from retrieval.search.ranking import RERANKED, candidates
from retrieval.search.shortlist import DEPTH, Readable, Shortlist, shortlist

QUERIES, QUERY_WORDS, RECALL_AT = 40, 6, 10
FOLDER_SIZES, WORDS_PER_FILE = (20, 200), 5000
SCHEMA = "geo_bench"
# Django is set up anew there, since a scratch install is SQLite by its settings.
ON_POSTGRESQL = f"""
import sys, django
django.setup()
from geo_site.installation import prepare
from {__name__} import measure
prepare()
measure(int(sys.argv[1]))
"""


def measure(chunks: int) -> None:
    everyone = Actor.at_the_terminal()
    collection = open_collection(everyone, Tenant.DEFAULT, "synthetic")
    corpus = Corpus(collection.indexes.get().dimensions)
    peaks = [f"{_peak_megabytes(corpus, files):.0f} MB for {files} files" for files in FOLDER_SIZES]
    echo(f"Loading {chunks:,} chunks. This takes minutes.", aside=True)
    group = collection.tenant.reader_groups.create(name="most")
    chunk_ids, rows = corpus.load(collection, group, chunks)
    if connection.vendor == "postgresql":
        _fetch("ANALYZE")
    index, table = collection.indexes.get(), []
    questions = [(corpus.text(QUERY_WORDS), vector) for vector in corpus.vectors(QUERIES)]
    for actor in (replace(everyone, groups=frozenset([group.pk])), everyone):
        visible = np.isin(chunk_ids, list(Chunk.objects.visible_to(actor).values_list("pk", flat=True)))
        _search(actor, collection, *questions[0])  # Loads the matrix.
        timings, recalls = [], []
        for text, vector in questions:
            steps = (
                partial(_search, actor, collection, text, vector),
                partial(_bare_scan, index, rows, vector),
                partial(_bare_postings, collection, text),
            )
            timings.append([_milliseconds(step) for step in steps])
            truth = best_of(chunk_ids[visible], (rows @ vector)[visible], RECALL_AT)
            found = list(_search(actor, collection, text, vector).by_vectors)[:RECALL_AT]
            recalls.append(len(truth.keys() & found) / RECALL_AT)
        whole, scan, postings = map(median, zip(*timings, strict=True))
        times = [f"{each:.1f}" for each in (whole, scan, postings)]
        table.append(
            [f"{visible.mean():.0%}", *times, f"{whole / (scan + postings):.2f}", f"{mean(recalls):.3f}"]
        )
    store = "pgvector" if index.is_in_pgvector else "NumPy"
    echo(f"{len(rows):,} chunks on {connection.display_name} with {store}. Medians of {QUERIES} queries:\n")
    echo_table(["Visible", "Search, ms", "Bare scan", "Bare postings", "Ratio", f"Recall@{RECALL_AT}"], table)
    echo(f"\nPeak memory of `geo ingest`, without the models: {', '.join(peaks)}.")


def measure_on_postgresql(url: str, chunks: int) -> None:
    """Measure in a schema of its own, which is dropped afterwards."""
    try:
        server = psycopg.connect(url, autocommit=True, connect_timeout=10)
    except psycopg.OperationalError as error:
        raise BadInput(f"--database-url: {str(error).splitlines()[0]}") from None
    except psycopg.Error:
        raise BadInput("--database-url must look like postgresql://user:password@host/name.") from None
    environment = {name: value for name, value in child_environment().items() if name != DEMO_FLAG}
    environment |= {"DATABASE_URL": url, "PGOPTIONS": f"-c search_path={SCHEMA},public"}
    with server:
        if server.execute("SELECT FROM pg_stat_user_tables").rowcount:
            raise BadInput("--database-url names a database that has tables. Give an empty one.")
        server.execute(f"CREATE SCHEMA {SCHEMA}")
        try:
            command = [sys.executable, "-c", ON_POSTGRESQL, str(chunks)]
            if subprocess.run(command, env=environment, cwd=settings.GEO_HOME, check=False).returncode:
                raise Problem("The benchmark failed.")
        finally:
            server.execute(f"DROP SCHEMA {SCHEMA} CASCADE")


def _search(actor: Actor, collection: Collection, text: str, vector: np.ndarray) -> Shortlist:
    """All that a search does but run the models."""
    listed = shortlist(Readable(actor, [collection]), text, lambda *_: vector)
    candidates(actor, listed, RERANKED)
    return listed


def _bare_scan(index: VectorIndex, rows: np.ndarray, vector: np.ndarray) -> object:
    if not index.is_in_pgvector:
        return np.argpartition(rows @ vector, -DEPTH)[-DEPTH:]
    order = "(embedding <#> %s::halfvec) + 0"
    return _fetch(
        f"SELECT chunk_id FROM {pgvector.table_of(index)} ORDER BY {order} LIMIT {DEPTH}",
        pgvector.literal(vector),
    )


def _bare_postings(collection: Collection, text: str) -> object:
    terms = [term for spellings in terms_sought(text) for term in spellings]
    wanted = f"collection_id = %s AND term IN ({', '.join(['%s'] * len(terms))})"
    return _fetch(f"SELECT occurrences FROM retrieval_posting WHERE {wanted}", collection.pk, *terms)


def _fetch(statement: str, *values: str | int) -> object:
    with connection.cursor() as cursor:
        cursor.execute(statement, values)
        return cursor.description and cursor.fetchall()


def _milliseconds(step: Callable[[], object]) -> float:
    start = time.perf_counter()
    step()
    return 1000 * (time.perf_counter() - start)


def _peak_megabytes(corpus: Corpus, files: int) -> float:
    folder = settings.GEO_HOME / f"{files} files"
    folder.mkdir()
    for number in range(files):
        (folder / f"{number}.txt").write_text(corpus.text(WORDS_PER_FILE))
    arguments = ["ingest", str(folder), "--collection", folder.name]
    return usage_of(arguments, **{local_models.SETTING: "off"}).peak_megabytes
