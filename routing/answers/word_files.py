"""Markdown as a Word document."""

import io
from collections import Counter
from typing import Any

import docx
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Inches, RGBColor
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode as Node

from catalog.common.text import NOT_IN_XML
from routing.markdown import rendering
from routing.markdown.parsing import Document

EMPTY_PARAGRAPH = [Token("paragraph_open", "p", 1), Token("paragraph_close", "p", -1)]
CODE_FONT = "Consolas"
LINK_COLOUR = RGBColor(0x05, 0x63, 0xC1)
DEEPEST_LIST_STYLE = 3
INDENT_INCHES = 0.25
# Past this, an indent would leave no room for the text.
DEEPEST_INDENT = 16


def as_docx(text: str, title: str) -> bytes:
    document = docx.Document()
    document.core_properties.title = NOT_IN_XML.sub("", title)
    document.core_properties.author = document.core_properties.comments = ""
    source = Document(text)
    # Emphasis nests without limit, so it is kept out of the tree, which recurses.
    for token in source.blocks:
        if token.type == "inline":
            token.meta["inline"] = source.inline(token.content)
        elif token.type == "table":
            token.meta["rows"] = (list(map(source.inline, row)) for row in token.meta["table"].rows())
    for node in Node(source.blocks).children:
        _add_block(document, node)
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def _add_block(document: Any, node: Node, style: str | None = None, depth: int = 0, lead: str = "") -> None:
    match node.type:
        case "heading":
            _add_inline(document.add_heading(level=int(node.tag[1])), node)
        case "paragraph":
            paragraph = document.add_paragraph(lead, style)
            if depth > DEEPEST_LIST_STYLE:
                paragraph.paragraph_format.left_indent = Inches(INDENT_INCHES * min(depth, DEEPEST_INDENT))
            _add_inline(paragraph, node)
        case "bullet_list" | "ordered_list":
            _add_list(document, node, depth + 1)
        case "blockquote":
            for child in node.children:
                _add_block(document, child, "Quote", depth)
        case "fence" | "code_block":
            _add_text(document.add_paragraph(), node.content.rstrip("\n"), {"code_inline"})
        case "table":
            _add_table(document, node)


def _add_list(document: Any, node: Node, depth: int) -> None:
    """Add a list with its numbers written out, since Word would count on from the list before."""
    level = "" if depth == 1 else f" {min(depth, DEEPEST_LIST_STYLE)}"
    is_ordered = node.type == "ordered_list"
    for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
        children: list[Node] = item.children
        if not children or children[0].type != "paragraph":  # The number needs a paragraph to stand in.
            children = [*Node(EMPTY_PARAGRAPH).children, *children]
        for index, child in enumerate(children):
            style = "List Continue" if index else "List" if is_ordered else "List Bullet"
            _add_block(
                document, child, style + level, depth, f"{number}. " if is_ordered and not index else ""
            )


def _add_table(document: Any, node: Node) -> None:
    table = document.add_table(0, len(node.meta["table"].alignments), "Table Grid")
    for number, row in enumerate(node.meta["rows"]):
        for cell, tokens in zip(table.add_row().cells, row, strict=False):
            _add_tokens(cell.paragraphs[0], tokens, is_bold=number == 0)
    document.add_paragraph()


def _add_inline(paragraph: Any, node: Node) -> None:
    _add_tokens(paragraph, [token for child in node.children for token in child.meta["inline"]])


def _add_tokens(paragraph: Any, tokens: list[Token], *, is_bold: bool = False) -> None:
    marks, url = Counter(strong=int(is_bold)), ""
    for token in tokens:
        if token.nesting:
            marks[token.tag] += token.nesting
            url = str(token.attrs.get("href", "")) if token.tag == "a" else url
        elif text := "\n" if token.tag == "br" else token.content:
            _add_text(paragraph, text, {*+marks, token.type}, url)


def _add_text(paragraph: Any, text: str, marks: set[str], url: str = "") -> None:
    run = paragraph.add_run(NOT_IN_XML.sub("", text))
    run.bold, run.italic, run.font.strike = (mark in marks or None for mark in ("strong", "em", "s"))
    if "code_inline" in marks:
        run.font.name = CODE_FONT
    if url.lower().startswith(rendering.SCHEMES):  # python-docx has no call for a link.
        link = OxmlElement("w:hyperlink")
        link.set(qn("r:id"), paragraph.part.relate_to(url, RELATIONSHIP_TYPE.HYPERLINK, is_external=True))
        run.underline, run.font.color.rgb = True, LINK_COLOUR
        run.element.addprevious(link)
        link.append(run.element)
