"""Answers a task in prose: a sample's written answer, or a placeholder that says what it is."""

import re
from dataclasses import replace

from geo_site.demo.providers.vocabulary import Answer, Prompt, Source

from .customer import answer_to_customer
from .library import DATA, EXAMPLES, load, sample_for
from .reading import Brief, folded, shortened

PLACEHOLDERS = load(DATA / "placeholders.yaml")
NAMED_CITATION = re.compile(r" ?\[\^([a-z_]+)\]")


def answer_for(prompt: Prompt, brief: Brief) -> Answer:
    answer = _first_answer(prompt, brief)
    redone = PLACEHOLDERS[brief.language]["redone"].format(change=shortened(brief.change))
    return replace(answer, text=f"{answer.text}\n\n{redone}") if brief.change else answer


def _first_answer(prompt: Prompt, brief: Brief) -> Answer:
    if reply := answer_to_customer(brief.request):
        return Answer(reply)
    sample = sample_for(brief.request) or sample_for(brief.request, EXAMPLES)
    written = sample.answer_to(brief.task_type, brief.description) if sample else None
    if sample and written:
        pages = {name: Source(page["url"], page["title"]) for name, page in sample.sources.items()}
        return _cited(f"{written}\n\n{PLACEHOLDERS[sample.language]['sample_notice']}", pages, prompt, brief)
    return _placeholder(prompt, brief)


def _cited(text: str, pages: dict[str, Source], prompt: Prompt, brief: Brief) -> Answer:
    """Cites a page by the number it was given, else as a search result, else not at all."""
    found: list[Source] = []

    def cite(match: re.Match[str]) -> str:
        page = pages[match[1]]
        if mark := brief.mark_for(page.url):
            return f" {mark}"
        if not prompt.searches:
            return ""
        if page not in found:
            found.append(page)
        return f"[^{found.index(page) + 1}]"

    return Answer(NAMED_CITATION.sub(cite, text), found)


def _placeholder(prompt: Prompt, brief: Brief) -> Answer:
    wording = PLACEHOLDERS[brief.language]
    shape = PLACEHOLDERS["shape_by_type"].get(brief.task_type, "prose" if brief.task_type else "chat")
    if prompt.searches and shape in ("prose", "chat"):
        shape = "findings"
    # Documents that a tool returned are numbered like the prompt's own sources.
    retrieved = re.findall(r"^\[\d+\]", "\n".join(prompt.tool_results), re.MULTILINE)
    marks = list(dict.fromkeys([*brief.source_lines, *retrieved]))[:4]
    parts = [wording[shape], wording["given_sources"] if marks else "", wording["notice"]]
    template = "\n\n".join(part.strip() for part in parts if part)
    task = shortened(brief.description) or brief.subject
    text = template.format(subject=brief.subject, task=task, marks="".join(marks))

    slug = "-".join(folded(task).split()[:6])
    pages = {
        name: Source(page["url"].format(slug=slug), page["title"].format(subject=brief.subject))
        for name, page in wording["pages"].items()
    }
    return _cited(text, pages, prompt, brief)
