import io
import re
import tracemalloc

import docx
import pytest

from routing.answers.word_files import as_docx
from routing.markdown.rendering import render
from tests.routing.views.reading import Page

SOURCE = "https://source.example/prices"


def to_html(text, cited, known):
    return render(text).html(cited, known)


def unverified_urls(text, known):
    return render(text).unverified_urls(known)


def rendered(text):
    return Page(to_html(text, {1: SOURCE}, [SOURCE]))


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script>",
        "<img src=https://evil.example/x onerror=alert(1)>",
        "![secret](https://evil.example/?q=secret)",
        "![secret][r]\n\n[r]: https://evil.example/",
        "[x](javascript:alert(1))",
        "[x](data:text/html,hello)",
        "[x](/sign-out/)",
        '<p hx-post="/sign-out/" hx-trigger="load" id="seen">',
    ],
)
def test_nothing_loads_runs_or_points_into_the_app(text):
    page = rendered(text)
    assert {tag for tag, _ in page.elements} <= {"p", "a", "span"}
    assert {name for _, attributes in page.elements for name in attributes} <= {"href", "rel", "class"}
    assert all(address.startswith("https://") for address in page.attribute("href"))


def test_table_alignment_becomes_classes():
    page = rendered("|a|b|c|\n|:-|:-:|-:|\n|1|2|3|")
    assert page.attribute("class") == ["align-left", "align-center", "align-right"] * 2
    assert not page.attribute("style")


def test_only_a_known_number_outside_code_is_a_citation():
    page = rendered("True [1], doubtful [2], and `items[1]`.")
    assert page.attribute("href") == [SOURCE]
    assert page.text == "True [1], doubtful [2], and items[1]."


def test_an_address_that_no_search_returned_is_marked():
    text = f"See {SOURCE}/#top and [this](https://invented.example/)."
    assert rendered(text).text.endswith("#top and this unverified.")
    assert unverified_urls(text, [SOURCE]) == ["https://invented.example/"]


@pytest.mark.parametrize("quoted", ["“{}”", "“See {}.”[1]", "\u2018{}\u2019,", "«{}»", "“{0}”/“{0}”"])
def test_a_curly_quote_is_no_part_of_a_link(quoted):
    text = quoted.format(SOURCE)
    assert unverified_urls(text, [SOURCE]) == []
    assert rendered(text).text == text
    assert f'<a href="{SOURCE}"' in to_html(text, {}, [SOURCE])


def test_an_apostrophe_stays_in_a_link():
    assert unverified_urls("https://a.example/l\u2019eau", []) == ["https://a.example/l%E2%80%99eau"]


def in_word(text):
    return docx.Document(io.BytesIO(as_docx(text, "")))


def nested_list(depth):
    return "".join(f"{'  ' * level}- w{level}w\n" for level in range(depth))


def test_a_single_line_break_stays():
    address = "Ana Souza\nRua A, 1"
    assert [tag for tag, _ in rendered(address).elements] == ["p", "br"]
    assert in_word(address).paragraphs[0].text == address


def test_a_list_ten_deep_keeps_its_levels():
    assert [tag for tag, _ in rendered(nested_list(10)).elements] == ["ul", "li"] * 10
    indents = [each.paragraph_format.left_indent for each in in_word(nested_list(10)).paragraphs[3:]]
    assert len(indents) == 7 and indents == sorted(set(indents))


@pytest.mark.parametrize(
    "text",
    [
        nested_list(120) + "\nw999w",
        "> " * 300 + "w1w\n\nw2w",
        "1. > " * 90 + "w1w\n\nw2w",
        "*a **b " * 400 + "w1w" + "** c*" * 400,
        "[" * 300 + "w1w" + "](https://a.example)" * 300,
        "|w1w|w2w|\n|-|-|\n|w3w|w4w|w5w|",
        "w1w\n\n[w2w]: w3w",
    ],
    ids=["list", "quote", "both", "emphasis", "links", "spare cell", "definition"],
)
def test_no_text_vanishes(text):
    words = re.findall(r"w\d+w", text)
    assert re.findall(r"w\d+w", rendered(text).text) == words
    assert re.findall(r"w\d+w", "".join(in_word(text).element.xpath("//w:t/text()"))) == words


@pytest.mark.parametrize("margin", ["", "> "])
def test_a_long_table_stays_one_table(margin):
    lines = ["|n|", "|-|", *(f"|{number}|" for number in range(250))]
    page = rendered("\n".join(margin + line for line in lines))
    tags = [tag for tag, _ in page.elements]
    assert (tags.count("table"), tags.count("tbody"), tags.count("td")) == (1, 1, 250)


def test_a_table_takes_memory_in_proportion_to_its_text():
    text = "|a" * 10 + "|\n" + "|-" * 10 + "|\n" + ("|1" * 10 + "|\n") * 500
    tracemalloc.start()
    render(text)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 50 * len(text)


def test_a_wide_header_does_not_multiply_short_rows():
    text = "|a" * 200 + "|\n" + "|-" * 200 + "|\n" + "x|\n" * 200
    assert len(render(text).markup) < 50 * len(text)


@pytest.mark.parametrize("slot", ['<span class="citation">1</span>', '<span class="link">http:x</span>'])
def test_no_text_poses_as_a_citation_or_a_link(slot):
    page = rendered(f"{slot} `{slot}` [x]({SOURCE} '{slot}')")
    assert (page.text, page.attribute("title")) == (f"{slot} {slot} x", [slot])
