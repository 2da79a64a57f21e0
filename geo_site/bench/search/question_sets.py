"""Reading a retrieval test set in the BEIR layout."""

import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from catalog.common.data_files import numbered_lines
from catalog.common.errors import BadInput
from catalog.common.text import storable


@dataclass(frozen=True)
class Text:
    id: str
    title: str
    text: str


@dataclass(frozen=True)
class Question:
    text: str
    # How relevant each relevant text is.
    grades: dict[str, float]


def read_set(folder: Path) -> tuple[list[Text], list[Question]]:
    grades = _grades(folder / "qrels" / "test.tsv")
    asked = _texts(folder / "queries.jsonl")
    questions = [
        Question(each.text, grades[each.id]) for each in asked if grades[each.id] and each.text.strip()
    ]
    if not questions:
        raise BadInput("qrels/test.tsv names no query of queries.jsonl.")
    return _texts(folder / "corpus.jsonl"), questions


def _texts(path: Path) -> list[Text]:
    texts = []
    for number, line in numbered_lines(path):
        try:
            row = json.loads(line)
            texts.append(Text(str(row["_id"]), storable(row.get("title") or ""), storable(row["text"])))
        except (ValueError, KeyError, TypeError, RecursionError):
            raise BadInput(f"Line {number} of {path.name} is not a JSON object with _id and text.") from None
    return texts


def _grades(path: Path) -> dict[str, dict[str, float]]:
    grades: dict[str, dict[str, float]] = defaultdict(dict)
    for position, (number, line) in enumerate(numbered_lines(path)):
        try:
            question, text, grade = (cell.strip(' "') for cell in line.strip().split("\t"))
            if float(grade) > 0:
                grades[question][text] = float(grade)
        except ValueError:
            if position:  # The first may be a header.
                raise BadInput(
                    f"Line {number} of {path.name} is not two ids and a score, with tabs."
                ) from None
    return grades
