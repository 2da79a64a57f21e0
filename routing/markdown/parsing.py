"""The Markdown parser for answers. Where the standard drops text, this one keeps it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from linkify_it import LinkifyIt
from linkify_it.main import Match
from markdown_it import MarkdownIt, rules_block, rules_core
from markdown_it.rules_block import StateBlock
from markdown_it.rules_block.table import getLine
from markdown_it.token import Token

# A quotation takes one level and a list two. The parser's own limit, which drops text, lies past this.
DEEPEST_LEVEL = 60
MOST_FILLED = 10
# Before a letter, a single closing quote is an apostrophe, which an address may hold.
CURLY_QUOTE = re.compile(r"[“”«»\u2018]|\u2019(?!\w)")
CELL_EDGE = re.compile(r"(?<!\\)\|")
# Text with none of these is only text, unless the document defines a link.
INLINE_MARK = re.compile(r"[\n\\`*_~<&]|\]\(|//|mailto:", re.IGNORECASE)


class Document:
    """A text's blocks. What is inside one is parsed when asked for, so that it is never all in memory."""

    def __init__(self, text: str) -> None:
        self._definitions: dict[str, Any] = {}
        state = rules_core.StateCore(text, parser, self._definitions)
        rules_core.normalize(state)
        rules_core.block(state)
        self.blocks = state.tokens

    def is_plain(self, content: str) -> bool:
        return not (INLINE_MARK.search(content) or (self._definitions and "[" in content))

    def inline(self, content: str) -> list[Token]:
        return parser.parseInline(content, self._definitions)[0].children or []


@dataclass(frozen=True)
class Table:
    # For each column: `left`, `center`, `right` or nothing.
    alignments: list[str]
    lines: list[str]

    def rows(self) -> Iterator[list[str]]:
        """Each row's cells, the header first. What a row has beyond the columns goes into its last cell."""
        width = len(self.alignments)
        for line in self.lines:
            cells = CELL_EDGE.split(line.strip().removeprefix("|"))
            if "".join(cells[width:]).strip():
                cells[width - 1] = "|".join(cells[width - 1 : None if cells[-1] else -1])
            # A short row is filled up, but a wide header must not multiply the size of the text.
            filling = [""] * min(width - len(cells), len(line) + MOST_FILLED)
            yield [cell.replace("\\|", "|").strip() for cell in cells[:width]] + filling


class _LinkFinder(LinkifyIt):
    """Finds bare addresses, and ends each at a curly quote."""

    def match(self, text: str) -> list[Match] | None:
        return super().match(CURLY_QUOTE.sub(" ", text))

    def match_at_start(self, text: str) -> Match | None:
        found = super().match_at_start(text)
        if found and (quote := CURLY_QUOTE.search(found.raw)):
            return super().match_at_start(text[: quote.start()])
        return found


def _text_past_the_deepest_level(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    return state.level >= DEEPEST_LEVEL and rules_block.paragraph(state, start, end, silent)


def _definition_that_shows(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Keep a line such as `[Note]: urgent` as text, though it also defines a link."""
    if not rules_block.reference(state, start, end, silent):
        return False
    state.push("paragraph_open", "p", 1)
    inline = state.push("inline", "", 0)
    inline.content, inline.children = state.getLines(start, state.line, state.blkIndent, False).strip(), []
    state.push("paragraph_close", "p", -1)
    return True


def _table_as_one_token(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Note a table's lines. The standard rule makes four tokens a cell, which fills the memory."""
    first, line = len(state.tokens), start + 2
    if line > end or not rules_block.table(state, start, line, silent):
        return False
    if silent:
        return True
    styles = [str(token.attrs.get("style", "")) for token in state.tokens[first:] if token.type == "th_open"]
    del state.tokens[first:]
    lines, enders = [getLine(state, start)], state.md.block.ruler.getRules("blockquote")
    parent, state.parentType = state.parentType, "table"
    while line < end and state.sCount[line] >= state.blkIndent and not state.is_code_block(line):
        if not (text := getLine(state, line)).strip() or any(rule(state, line, end, True) for rule in enders):
            break
        lines.append(text)
        line += 1
    state.line, state.parentType = line, parent
    alignments = [style.removeprefix("text-align:") for style in styles]
    state.push("table", "table", 0).meta["table"] = Table(alignments, lines)
    return True


# Without the image rule, a picture is a link that a reader may choose to follow.
parser = MarkdownIt("gfm-like", {"html": False, "breaks": True, "maxNesting": DEEPEST_LEVEL + 3})
parser.disable("image")
parser.linkify = _LinkFinder(options={"fuzzy_link": False, "fuzzy_email": False})
parser.block.ruler.before("blockquote", "deepest", _text_past_the_deepest_level)
parser.block.ruler.at("reference", _definition_that_shows)
parser.block.ruler.at("table", _table_as_one_token, {"alt": ["paragraph", "reference"]})
