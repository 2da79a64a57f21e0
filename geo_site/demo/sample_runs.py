"""The runs that the tour prepares. Each waits for the visitor's approval."""

import csv
import io
import random
from pathlib import Path
from typing import Any

from django.templatetags.static import static

from finops.identity.actors import Actor
from geo_site.demo.providers.samples.library import AUDITS, EXAMPLES, SAMPLE_REQUESTS, Sample, load
from routing.models import Run
from routing.models.tables import Table
from routing.runs.lifecycle.submission import Terms, submit_request
from routing.tables import control, uploads
from routing.tables.local.terms import USUAL_AGREEMENT
from routing.tables.questions import Question

ROWS = 3000


def plan_brief(analyst: Actor) -> Run:
    return submit_request(analyst, SAMPLE_REQUESTS[0].request, Terms(title=SAMPLE_REQUESTS[0].title))


def plan_comparison(analyst: Actor, language: str) -> Run:
    sample = _written_in(language, EXAMPLES)
    return submit_request(analyst, sample.request, Terms(title=sample.title))


def plan_audit(analyst: Actor, language: str, address: str) -> Run:
    sample, page = _written_in(language, AUDITS), address + static("demo/tern-2.html")
    return submit_request(analyst, sample.request.replace("PAGE", page), Terms(title=sample.title))


def price_table(analyst: Actor, language: str) -> Table:
    """Upload a sheet of made-up messages, to be labelled overnight and with local labels."""
    parts = load(Path(__file__).with_name("messages.yaml"))[language]
    table = uploads.upload(analyst, parts["file"], _sheet(parts), Terms(is_overnight=True), parts["column"])
    control.ask(analyst, table, 1, Question.checked(list(parts["topics"]), []))
    control.set_agreement(analyst, table, USUAL_AGREEMENT)
    return table


def _written_in(language: str, samples: tuple[Sample, ...]) -> Sample:
    return next(sample for sample in samples if sample.language == language)


def _sheet(parts: dict[str, Any]) -> bytes:
    chance, sheet = random.Random(0), io.StringIO()
    matters = [matter for topic in parts["topics"].values() for matter in topic]
    writer = csv.writer(sheet)
    writer.writerow(["Id", parts["column"]])
    for number in range(1, ROWS + 1):
        message = " ".join(map(chance.choice, (parts["openings"], matters, parts["closings"])))
        writer.writerow([number, message.format(order=chance.randint(1000, 9999)).strip()])
    return sheet.getvalue().encode()
