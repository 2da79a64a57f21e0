"""The default author: decides what kind of call a prompt is, and answers it."""

import json
import zlib
from dataclasses import replace
from typing import Any

from geo_site.demo.providers.vocabulary import Answer, Prompt, ToolCall

from .adapting import listed_items, verdict_on
from .answers import answer_for
from .instances import instance_of
from .planner import plan_for, question_for
from .reading import folded, read_brief


def write_answer(prompt: Prompt) -> Answer:
    brief = read_brief(prompt.text)
    properties = (prompt.schema or {}).get("properties", {})
    if {"demand", "tasks"} <= properties.keys():
        if "question" in properties and (question := question_for(brief)):
            return Answer(_json({"demand": "simple", "tasks": [], "question": question}))
        plan = plan_for(brief)
        if "skills" in properties["tasks"].get("items", {}).get("properties", {}):
            plan["tasks"] = [{**task, "skills": []} for task in plan["tasks"]]
        return Answer(_json(plan))
    if {"verdict", "score"} == properties.keys():
        return Answer(_json(_verdict(prompt.text)))
    # A plan names the skills that its tasks need, so this author never asks for one.
    tools = [tool for tool in prompt.tools if tool.name != "load_skill"]
    if tools and not prompt.tool_results:
        tool = tools[0]
        query = (brief.description or brief.request)[:200]
        return Answer(
            tool_calls=[ToolCall(tool.name, instance_of({"type": "object", **tool.parameters}, query))]
        )
    answer = answer_for(prompt, brief)
    if prompt.schema is None:
        return answer
    value = instance_of(prompt.schema)
    if properties.keys() == {"passed", "problems"}:
        value = verdict_on(prompt.text, brief)
    elif properties.keys() == {"items"} and properties["items"].get("items") == {"type": "string"}:
        value = listed_items()
    if "rows" in properties and (rows := _table_rows(prompt.text, properties["rows"])):
        value["rows"] = rows
    return replace(answer, text=_json(value))


def _verdict(text: str) -> dict[str, Any]:
    """Arbitrary, but the same for the same answer."""
    score = (62 + zlib.crc32(ascii(text).encode()) % 35) / 100
    verdict = "It does the task well." if score >= 0.8 else "It is usable after small edits."
    return {"verdict": verdict, "score": score}


def _table_rows(text: str, rows_schema: dict[str, Any]) -> list[dict[str, Any]]:
    """A batch of a table comes as lines of `{"row": N, "text": …}`, and every row needs an answer."""
    item_schema = rows_schema.get("items", {})
    fields = item_schema.get("properties", {})
    if "row" not in fields:
        return []
    rows = []
    for line in text.splitlines():
        try:
            given = json.loads(line)
            row = {**instance_of(item_schema), "row": given["row"]}
        except (ValueError, LookupError, TypeError):
            continue
        for name, field in fields.items():
            if name != "row" and "enum" in field:
                row[name] = _label(str(given.get("text")), field["enum"])
        rows.append(row)
    return rows


def _label(text: str, labels: list[Any]) -> Any:
    """A label that the text names. Failing that an arbitrary one, but the same for the same text."""
    words = f" {folded(text)} "
    named = [label for label in labels if f" {folded(str(label))} " in words] or labels
    return named[zlib.crc32(ascii(text).encode()) % len(named)]


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
