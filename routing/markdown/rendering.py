"""A model's Markdown as safe HTML that loads nothing remote."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from html import escape, unescape
from itertools import islice

import nh3
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _
from markdown_it.token import Token

from routing.markdown.parsing import Document, Table, parser

CITATION = re.compile(r"\[(\d{1,5})\]")
WORD = re.compile(r"[^\W_]\S*")
TAGS = {"p", "br", "hr", "h1", "h2", "h3", "h4", "h5", "h6", "blockquote", "ul", "ol", "li", "pre", "code"}
TAGS |= {"em", "strong", "s", "a", "span", "table", "thead", "tbody", "tr", "th", "td"}
SCHEMES = ("http://", "https://", "mailto:")
ALIGNMENTS = {"align-left", "align-center", "align-right"}
SANITISER = nh3.Cleaner(
    tags=TAGS,
    attributes={"a": {"href", "title"}, "ol": {"start"}},
    allowed_classes={"a": {"citation"}, "span": {"citation", "link"}, "th": ALIGNMENTS, "td": ALIGNMENTS},
    url_schemes={"http", "https", "mailto"},
    # These scroll sideways on a phone, so a keyboard must be able to reach them.
    set_tag_attribute_values={"table": {"tabindex": "0"}, "pre": {"tabindex": "0"}},
    link_rel="noopener noreferrer nofollow",
)
# The sanitiser builds a tree of all that it is given, so it gets a piece at a time.
TAGS_A_PIECE, ROWS_A_PIECE = 1000, 100
BETWEEN_PIECES_OF_A_TABLE = '</tbody></table><table tabindex="0"><tbody>'
# No text can pose as one of these: the sanitiser escapes `<` in text, and `"` in attributes.
CITATION_SLOT = re.compile(r'<span class="citation">(\d+)</span>')
LINK_SLOT = re.compile(r'<span class="link">([^<]*)</span>')


@dataclass(frozen=True)
class Rendered:
    """All that depends on the text alone. Sources and the reader's language are put into its slots later."""

    markup: str
    # Those that a reader sees: no markup, no address behind a link, no citation mark.
    words: int

    def html(self, cited: Mapping[int, str], known_urls: Collection[str]) -> SafeString:
        """`[n]` links to `cited[n]`, and a link outside `known_urls` is marked unverified."""

        @cache
        def citation(number: str) -> str:
            if not (url := cited.get(int(number))):
                return f"[{number}]"
            link = format_html('<a class="citation" href="{0}" title="{0}">[{1}]</a>', url, number)
            return SANITISER.clean(link)

        unverified = set(self.unverified_urls(known_urls))
        mark = format_html(' <span class="unverified">{}</span>', _("unverified"))
        html = LINK_SLOT.sub(lambda slot: mark if unescape(slot[1]) in unverified else "", self.markup)
        return mark_safe(CITATION_SLOT.sub(lambda slot: citation(slot[1]), html))

    def unverified_urls(self, known_urls: Collection[str]) -> list[str]:
        links = dict.fromkeys(map(unescape, LINK_SLOT.findall(self.markup)))
        known = {_page_of(parser.normalizeLink(url)) for url in known_urls} if links else set()
        return [url for url in links if _page_of(url) not in known]


def render(text: str) -> Rendered:
    writer = _Writer(Document(text))
    markup = "".join(map(SANITISER.clean, writer.pieces()))
    return Rendered(markup.replace(BETWEEN_PIECES_OF_A_TABLE, ""), writer.words)


class _Writer:
    """Writes a document's HTML, not yet sanitised, and counts its words."""

    def __init__(self, document: Document) -> None:
        self.document, self.words = document, 0

    def pieces(self) -> Iterator[str]:
        """The HTML, in pieces that each close every tag that they open."""
        piece: list[str] = []
        for html, is_whole in self._blocks():
            piece.append(html)
            if is_whole and (len(piece) >= TAGS_A_PIECE or html.endswith("</table>")):
                yield "".join(piece)
                piece.clear()
        yield "".join(piece)

    def _blocks(self) -> Iterator[tuple[str, bool]]:
        blocks = self.document.blocks
        for index, block in enumerate(blocks):
            is_whole = block.level == 0 and block.nesting <= 0
            if block.type == "inline":
                yield self._inline(block.content), is_whole
            elif block.type == "table":
                yield from ((html, is_whole) for html in self._table(block.meta["table"]))
            else:
                write = parser.renderer.rules.get(block.type, parser.renderer.renderToken)  # type: ignore[attr-defined]
                yield write(blocks, index, parser.options, {}), is_whole

    def _table(self, table: Table) -> Iterator[str]:
        """A long table comes as several, which `render` joins."""
        # The pages' content security policy forbids style attributes.
        classes = [each and f' class="align-{each}"' for each in table.alignments]

        def row(tag: str, cells: list[str]) -> str:
            pairs = zip(classes, map(self._inline, cells), strict=False)
            return "<tr>\n" + "".join(f"<{tag}{kind}>{html}</{tag}>\n" for kind, html in pairs) + "</tr>\n"

        rows = table.rows()
        head = f"<thead>{row('th', next(rows))}</thead>"
        while (body := "".join(row("td", cells) for cells in islice(rows, ROWS_A_PIECE))) or head:
            yield f"<table>{head}{body and f'<tbody>{body}</tbody>'}</table>"
            head = ""
        yield "\n"

    def _inline(self, content: str) -> str:
        if self.document.is_plain(content):
            self._count(content)
            return _with_citation_slots(content)
        tokens = self.document.inline(content)
        self._count("".join(token.content or " " * token.type.endswith("break") for token in tokens))
        return parser.renderer.renderInline(list(_with_slots(tokens)), parser.options, {})  # type: ignore[attr-defined]

    def _count(self, seen: str) -> None:
        self.words += len(WORD.findall(CITATION.sub("", seen) if "[" in seen else seen))


def _with_slots(tokens: list[Token]) -> Iterator[Token]:
    open_link = None
    for token in tokens:
        if token.type == "text" and open_link is None:
            token.type, token.content = "html_inline", _with_citation_slots(token.content)
        yield token
        if token.type == "link_open":
            open_link = str(token.attrs["href"])
            if not open_link.lower().startswith(SCHEMES):  # Only our own citations may point into this site.
                del token.attrs["href"]
        elif token.type == "link_close":
            if open_link and open_link.lower().startswith(("http:", "https:")):
                yield Token("html_inline", "", 0, content=f'<span class="link">{escape(open_link)}</span>')
            open_link = None


def _with_citation_slots(text: str) -> str:
    html = escape(text, quote=False)
    return CITATION.sub(r'<span class="citation">\1</span>', html) if "[" in html else html


def _page_of(url: str) -> str:
    return url.partition("#")[0].rstrip("/")
