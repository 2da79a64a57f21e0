"""Turns every provider's way of citing into `⟦n⟧` marks and one list of sources."""

import re
from collections.abc import Iterator
from urllib.parse import urlsplit

from catalog.wire.reading.raw_reply import PARAGRAPH, Citation, Passage, RawReply
from catalog.wire.redaction import Redactor
from catalog.wire.vocabulary import Source

LONGEST_URL = 2000
LONGEST_TITLE = 300

_URL = r"(?:[^\s()]|\([^\s()]*\))+"
_XAI_MARK = re.compile(rf"\[\[\d+\]\]\(({_URL})\)")
_OPENAI_MARK = re.compile(rf"\(\[[^\]]*\]\({_URL}\)\)")
# Code comes first, so that `rows[1]` in it is passed over.
_PERPLEXITY_MARK = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`|\[(?:web:)?(\d+(?:, ?\d+)*)\](?![(\]])", re.DOTALL)
_OUR_MARK = re.compile(r"⟦(\d+)⟧")


def cited(raw: RawReply, redactor: Redactor) -> tuple[str, tuple[Source, ...]]:
    """The raw reply's text with marks in it, and the sources that they count from 1."""
    titles = _titles_by_url(raw, redactor)
    if not titles:
        return PARAGRAPH.join(map(_without_our_marks, raw.spoken)), ()
    numbers: dict[str, int] = {}
    speeches = (
        "".join(_marked(passage, raw, titles, numbers) for passage in speech) for speech in raw.speeches
    )
    text = PARAGRAPH.join(filter(None, speeches))
    return text, tuple(Source(url, titles[url]) for url in dict.fromkeys([*numbers, *titles]))


def _titles_by_url(raw: RawReply, redactor: Redactor) -> dict[str, str]:
    annotated = [c.source for speech in raw.speeches for passage in speech for c in passage.citations]
    titles: dict[str, str] = {}
    for source in annotated + raw.found:
        if _is_web_address(source.url) and redactor.text(source.url) == source.url:
            title = " ".join(redactor.text(source.title).split())[:LONGEST_TITLE]
            # xAI puts the mark's number where the title belongs.
            titles[source.url] = titles.get(source.url) or ("" if title.isdigit() else title)
    return titles


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    is_plain = url.isprintable() and url == url.strip() and len(url) <= LONGEST_URL
    return is_plain and parts.scheme in ("http", "https") and bool(parts.hostname)


def _marked(passage: Passage, raw: RawReply, titles: dict[str, str], numbers: dict[str, int]) -> str:
    text = passage.text
    written = [mark for mark in _written_marks(text, raw) if mark.source.url in titles]
    unwritten = titles.keys() - {mark.source.url for mark in written}
    placed = [_placed(c, text) for c in passage.citations if c.end and c.source.url in unwritten]
    marks = dict.fromkeys((mark.start, mark.end, mark.source.url) for mark in written + placed)
    pieces, position = [], 0
    for start, end, url in sorted(marks, key=lambda mark: mark[0]):
        number = numbers.setdefault(url, len(numbers) + 1)
        pieces += [_without_our_marks(text[position:start]), f"⟦{number}⟧"]
        position = max(position, end)
    return "".join(pieces) + _without_our_marks(text[position:])


def _written_marks(text: str, raw: RawReply) -> Iterator[Citation]:
    """The provider's own marks in the text, each with the span that ours replaces."""
    for match in _XAI_MARK.finditer(text):
        yield Citation(Source(match[1]), *match.span())
    if raw.found_by_id:
        for match in _PERPLEXITY_MARK.finditer(text):
            ids = re.findall(r"\d+", match[1] or "")
            if all(result_id in raw.found_by_id for result_id in ids):
                yield from (Citation(raw.found_by_id[result_id], *match.span()) for result_id in ids)


def _placed(citation: Citation, text: str) -> Citation:
    """A mark follows the words that it supports, or replaces a link that is only a citation."""
    end = len(text[: citation.end].rstrip())
    if _OPENAI_MARK.fullmatch(text, citation.start, end):
        return Citation(citation.source, len(text[: citation.start].rstrip(" ")), end)
    return Citation(citation.source, end, end)


def _without_our_marks(text: str) -> str:
    """A mark that the model wrote itself would pass for a source that the provider vouches for."""
    return _OUR_MARK.sub(r"(\1)", text.replace("\x00", ""))
