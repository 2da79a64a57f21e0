"""The same searches through an earlier release and this one, by their commands and API alone."""

import os
import random
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mean, median, stdev

import httpx
import psutil
from django.conf import settings

from catalog.common.errors import Problem
from catalog.common.terminal import echo, echo_table
from geo_site.bench.earlier import INHERITED
from geo_site.bench.gateway.servers import Server, wait_for
from geo_site.bench.search.question_sets import Question, Text, read_set
from geo_site.bench.search.ranking import CUT, as_file, fetch_models, ndcg
from geo_site.bench.services import free_port, running
from geo_site.server.processes import OWN_COMMAND, child_environment
from retrieval.embedding import local_models

QUERIES = 100
COLLECTION = "bench"
Z_95 = 1.96


@dataclass
class Searcher:
    server: Server
    client: httpx.Client
    seconds: list[float] = field(default_factory=list)
    cpu_seconds: list[float] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)

    def search(self, query: str) -> list[str]:
        reply = self.client.post("search", json={"query": query, "collection": COLLECTION, "k": CUT})
        if not reply.is_success:
            raise Problem(f"{self.server.name} refused a search: {reply.text[:1000]}")
        return [hit["text"] for hit in reply.json()]

    def measure(self, question: Question, words_by_id: dict[str, str]) -> None:
        cpu_before, before = self.server.cpu_seconds(), time.perf_counter()
        passages = self.search(question.text)
        self.seconds.append(time.perf_counter() - before)
        self.cpu_seconds.append(self.server.cpu_seconds() - cpu_before)
        # The API names no document. A passage that several hold counts as the relevant one's.
        ids = [*(each for each in question.grades if each in words_by_id), *words_by_id]
        holders = (
            next((each for each in ids if words in words_by_id[each]), words)
            for words in map(_words, passages)
        )
        self.scores.append(ndcg(holders, question.grades))

    @property
    def times(self) -> list[float]:
        return [mean(self.seconds), median(self.seconds), mean(self.cpu_seconds)]


def measure(folder: Path, earlier: Path, sample: int | None) -> None:
    texts, questions = read_set(folder)
    questions = random.Random(0).sample(questions, len(questions))[: sample or QUERIES]
    words_by_id = {text.id: _words(text.text) for text in texts}
    fetch_models()
    documents = _written(texts)
    command = [str(earlier.absolute()), *(OWN_COMMAND[1:] if earlier.name.startswith("python") else [])]
    with ExitStack() as stack:
        theirs = stack.enter_context(_serving("Earlier release", command, "", documents))
        own_path = child_environment()["PYTHONPATH"]
        ours = stack.enter_context(_serving("This release", OWN_COMMAND, own_path, documents))
        for searcher in (theirs, ours):
            searcher.search("A first search loads the models")
        for number, question in enumerate(questions):
            for searcher in (theirs, ours) if number % 2 else (ours, theirs):
                searcher.measure(question, words_by_id)
    echo(f"{len(texts)} documents, {len(questions)} queries, {CUT} passages each, through the API:\n")
    rows = [
        [each.server.name, *(f"{1000 * seconds:.0f}" for seconds in each.times), f"{mean(each.scores):.3f}"]
        for each in (theirs, ours)
    ]
    ratios = [f"{own / other:.2f}" for own, other in zip(ours.times, theirs.times, strict=True)]
    columns = ["", "Mean, ms", "Median, ms", "Mean CPU, ms", f"nDCG@{CUT}"]
    echo_table(columns, [*rows, ["Ratio", *ratios, ""]])
    gains = [own - other for own, other in zip(ours.scores, theirs.scores, strict=True)]
    if len(gains) > 1:
        margin = Z_95 * stdev(gains) / len(gains) ** 0.5
        echo(f"\nnDCG@{CUT} changed by {mean(gains):+.3f} ± {margin:.3f}, a paired 95% interval.")
    is_met = ours.times[0] <= theirs.times[0] / 2 and mean(gains) >= 0
    echo(f"Half the mean time at most, with no lower nDCG: {'met' if is_met else 'MISSED'}.")


def _written(texts: list[Text]) -> Path:
    folder = settings.GEO_HOME / "documents"
    for position, text in enumerate(texts):
        path, content = as_file(position, text)
        (folder / path).parent.mkdir(parents=True)
        (folder / path).write_bytes(content)
    return folder


@contextmanager
def _serving(name: str, geo: Sequence[str], python_path: str, documents: Path) -> Iterator[Searcher]:
    """Have a release ingest the documents into a data folder of its own, and serve it with no real key."""
    kept = (*INHERITED, "XDG_CACHE_HOME", local_models.SETTING)
    environment = {variable: value for variable, value in os.environ.items() if variable in kept}
    environment |= {"GEO_HOME": str(settings.GEO_HOME / name), "PYTHONPATH": python_path}

    def output_of(*arguments: str) -> str:
        try:
            done = subprocess.run(
                [*geo, *arguments], env=environment, cwd=documents, capture_output=True, text=True, check=True
            )
        except (OSError, subprocess.CalledProcessError) as error:
            cause = getattr(error, "stderr", "")[-1000:] or error
            raise Problem(f"{name}: `geo {arguments[0]}` failed: {cause}") from None
        return done.stdout.strip()

    echo(f"{name}: ingesting.", aside=True)
    key, port = output_of("key", "create", "--tenant", "default"), free_port()
    output_of("ingest", str(documents), "--collection", COLLECTION)
    address, headers = f"http://127.0.0.1:{port}/api/v1/", {"Authorization": f"Bearer {key}"}
    with (
        (settings.GEO_HOME / f"{name}.log").open("w") as log,
        running([*geo, "web", "--port", str(port)], env=environment, stdout=log, stderr=log) as process,
        httpx.Client(base_url=address, headers=headers, timeout=300, trust_env=False) as client,
    ):
        wait_for(server := Server(name, port, key, psutil.Process(process.pid)))
        yield Searcher(server, client)


def _words(text: str) -> str:
    return "".join(filter(str.isalnum, text))
