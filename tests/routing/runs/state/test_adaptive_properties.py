"""Random plans that fan out, check and wait, while workers die, models fail and a person meddles.

One thread plays every part, so a seed always gives the same story. Whatever may happen during a call
happens between its reply and its settling. Each text has a mark of its own, which prompts show.
"""

import json
import random
import re
from contextlib import suppress
from functools import partial
from itertools import count

import pytest
import time_machine
from django.db import connection
from django.utils import timezone

from catalog.common.errors import Problem
from catalog.common.heartbeat import heartbeat
from catalog.wire import client
from catalog.wire.vocabulary import Reply
from finops.ledger import audit
from finops.models import Entry, Hold
from geo_site.demo.providers import Answer
from routing.answers import revisions
from routing.models import Kind, Run, Task
from routing.runs.execution.executor import execute
from routing.runs.lifecycle import control, pauses, redoing
from routing.runs.state.claims import claim_next
from tests.routing.runs.kinds.adaptive import described
from tests.support.calls import ledger_total
from tests.support.runs import planned, task

MARK = re.compile(r"@\d+@")
EMPTY_LIST = re.compile(r'"items": \[\]|The list was empty')
USUAL_CAP = 16_000
# More than a worker needs for a call, so a death can fall anywhere in it.
STATEMENTS = 70
MOST_MOVES = 400


class Killed(BaseException):
    pass


def random_plan(chance):
    """Each piece may use earlier ones: a text, or a list with its fan-out, and perhaps a check of either."""
    tasks, ends = [], []

    def add(name, **fields):
        fields["sign_off"] = chance.random() < 0.25
        tasks.append(task(name, chance.choice(["analysis", "summarization"]), **fields))
        if chance.random() < 0.35:
            checks = {"checks": name, "rounds": chance.randint(1, 3), "sign_off": chance.random() < 0.25}
            tasks.append(task(f"check-{name}", **checks))
        return chance.choice([name, tasks[-1]["id"]])

    for number in range(chance.randint(2, 3)):
        end = add(f"t{number}", depends_on=[each for each in ends if chance.random() < 0.7])
        if chance.random() < 0.5:
            each = {"for_each": end, "at_most": chance.randint(1, 3), "description": f"Do f{number} {{item}}"}
            end = add(f"f{number}", **each, depends_on=[each for each in ends if chance.random() < 0.3])
        ends.append(end)
    return tasks


class Story:
    def __init__(self, seed, actor, providers, clock):
        self.chance, self.actor, self.providers, self.clock = random.Random(seed), actor, providers, clock
        self.is_wordy, self.troubles, self.numbers = seed % 4 == 0, 10, count()
        # How many more statements the present worker lives for.
        self.fuse, self.is_in_a_call = None, False
        # By mark: the task that wrote it and the prompt that it had. By prompt: the ids of its answers.
        self.writer, self.prompt_of, self.answers = {}, {}, {}
        self.passed, self.signed, self.doomed, self.bills = set(), set(), set(), {}
        self.run = planned(actor, *random_plan(self.chance))
        self.specs = {each.key: each.spec for each in self.run.plan_tasks}
        self.shown = self.run.worst_case
        control.approve(actor, self.run)

    def tell(self):
        for _ in range(MOST_MOVES):
            if self.is_troubled(0.08):
                self.meddle()
            if not self.work():
                self.clock.shift(60)
                if not self.work() and not self.come_to_rest():
                    return
            self.check_the_money()
        pytest.fail("The run neither ends nor waits.")

    def is_troubled(self, odds):
        """Troubles run out, so that every story can end."""
        if is_troubled := self.troubles > 0 and self.chance.random() < odds:
            self.troubles -= 1
        return is_troubled

    # The models.

    def write(self, prompt):
        name, fields = described(prompt).split()[1], (prompt.schema or {}).get("properties", {})
        if name.startswith("f") and prompt.text not in self.answers and self.is_troubled(0.2):
            self.doomed.add(described(prompt))
        self.answers.setdefault(prompt.text, [])
        if described(prompt) in self.doomed:
            return Answer("")
        if "passed" in fields:
            passes = not self.is_troubled(0.5)
            self.passed.update(MARK.findall(prompt.text) if passes else ())
            text = json.dumps({"passed": passes, "problems": f"Flaw {next(self.numbers)}"})
        elif fields:
            text = json.dumps({"items": [self.mark(name, prompt) for _ in range(self.chance.randint(0, 4))]})
        else:
            text = self.mark(name, prompt)
        if self.is_wordy:  # It is cut, and then fills the larger cap.
            return Answer(text, output_tokens=max(USUAL_CAP + 1, prompt.max_output_tokens - 1))
        return Answer(text)

    def mark(self, name=None, prompt=None):
        mark = f"@{next(self.numbers)}@"
        if prompt:
            self.writer[mark], self.prompt_of[mark] = name, prompt.text
        return mark

    # The workers.

    def work(self):
        outer = self.fuse
        self.fuse = self.chance.randrange(STATEMENTS) if self.is_troubled(0.2) else None
        try:
            if claim := claim_next():
                execute(claim)
            return bool(claim)
        except Killed:
            return True
        finally:
            self.fuse = outer

    def on_statement(self, execute, *arguments):
        if self.fuse == 0:
            self.fuse = None
            raise Killed
        if self.fuse:
            self.fuse -= 1
        return execute(*arguments)

    def on_call(self, send, *arguments, **options):
        try:
            return (yield from self.call(send, *arguments, **options))
        except Exception as error:  # The door would take it for a failed call.
            pytest.fail(repr(error))

    def call(self, send, *arguments, **options):
        fuse, self.fuse = self.fuse, None
        reply = yield from send(*arguments, **options)
        call = self.providers.calls[-1]
        self.bills[reply.bill.response_id] = call.billed
        self.check_the_prompt(call.prompt)
        if isinstance(reply, Reply) and reply.stop == "end" and '"passed": false' not in reply.turn.text:
            self.answers[call.prompt.text].append(reply.bill.response_id)
        if not self.is_in_a_call and self.is_troubled(0.15):
            self.is_in_a_call = True
            self.chance.choice([self.meddle, self.overtake])()
            self.is_in_a_call = False
        self.fuse = fuse
        return reply

    def overtake(self):
        """Other workers go on, and may take this one for dead."""
        self.clock.shift(self.chance.choice([0, 60]))
        for _ in range(self.chance.randint(1, 4)):
            self.work()

    # The person.

    def act(self, action, *arguments):
        with suppress(Problem):
            action(self.actor, *arguments)
        self.run.refresh_from_db()
        self.shown = self.run.worst_case

    def meddle(self):
        self.run.refresh_from_db()
        if pauses.waiting_in(self.run):
            self.decide()
            return
        self.act(control.cancel, self.run)
        if self.chance.random() < 0.5:
            self.act(control.retry, self.run)

    def decide(self):
        subject = self.chance.choice(pauses.waiting_in(self.run))
        decision = self.chance.choice(["edit", "send_back"]) if self.is_troubled(0.6) else "go_on"
        text = {"edit": self.own_text(subject.shown), "send_back": "Again", "go_on": ""}[decision]
        if decision != "send_back":
            self.signed.update(MARK.findall(subject.text))
        self.act(pauses.decide, self.run, subject.pause.pk, decision, text)

    def own_text(self, row):
        return json.dumps({"items": [self.mark()]}) if row.spec.schema else self.mark()

    def come_to_rest(self):
        """Nothing is due. False once the run is done for good."""
        self.run.refresh_from_db()
        assert self.run.status not in Run.ACTIVE, "It has stalled."
        assert not Task.objects.filter(status="running").exists()
        assert not Hold.objects.exists(), "It holds money at rest."
        assert not Task.objects.exclude(due_at=None).exists()
        assert bool(pauses.waiting_in(self.run)) == (self.run.status == "waiting")
        if self.run.status == "waiting":
            self.decide()
        elif self.run.status != "done":
            self.doomed.clear()
            self.act(control.retry, self.run)
        else:
            self.check_the_answers()
            if not self.is_troubled(0.3):
                return False
            row = self.chance.choice(self.run.plan_tasks.exclude(kind=Kind.CHECK))
            self.act(revisions.revise, row, redoing.latest_number(row), "Shorter")
        return True

    # What must hold.

    def check_the_prompt(self, prompt):
        paid = Entry.objects.filter(response_id__in=self.answers[prompt.text], outcome="ok")
        if not EMPTY_LIST.search(prompt.text):  # It has no mark, so a new one looks like the old.
            assert not paid.exclude(basis="correction").exists(), f"This is paid for again: {prompt.text}"
        own = described(prompt).split()[1]
        for mark in self.writer.keys() & MARK.findall(prompt.text):
            writer = self.writer[mark]
            check = self.specs.get(f"check-{writer}")
            if own not in (writer, f"check-{writer}"):
                assert not check or mark in self.passed, "A text went on without passing its check."
                assert not (check or self.specs[writer]).sign_off or mark in self.signed, "It is unsigned."

    def check_the_money(self):
        self.run.refresh_from_db(fields=["worst_case"])
        assert self.run.worst_case == self.shown, "The worst case rose by itself."
        known = set(Entry.objects.values_list("response_id", flat=True))
        billed = self.providers.bill() - sum(bill for id, bill in self.bills.items() if id not in known)
        assert billed <= ledger_total()
        # As under any ceiling, a call that was given up for lost counts as it was first entered.
        late = sum(Entry.objects.filter(basis="correction", amount__gt=0).values_list("amount", flat=True))
        assert billed - late <= self.shown, "It has passed its worst case."

    def check_the_answers(self):
        """Each answer of a run that is done was written from its inputs as they now stand."""
        for row in self.run.plan_tasks.filter(kind=Kind.PLAN):
            given = "".join([row.spec.description, *(each.output for each in self.run.inputs_of(row.spec))])
            for mark in self.prompt_of.keys() & MARK.findall(row.output):
                assert set(MARK.findall(given)) <= set(MARK.findall(self.prompt_of[mark])), row.key
        for row in self.run.plan_tasks.filter(kind=Kind.FAN_OUT):
            if not row.versions.filter(origin="hand").exists():
                assert all(copy.output in row.output for copy in row.copies.all())


# Between them, the quick seeds have every kind of trouble.
QUICK = (5, 8, 11, 15, 24, 31)
LONG = [pytest.mark.slow, pytest.mark.long]


@pytest.mark.parametrize("seed", [pytest.param(n, marks=[] if n in QUICK else LONG) for n in range(100)])
def test_a_run_ends_or_waits_pays_once_and_keeps_under_its_worst_case(analyst, providers, monkeypatch, seed):
    monkeypatch.setattr(heartbeat, "add", lambda *_, **__: None)  # Only the story moves leases.
    with time_machine.travel(timezone.now().replace(hour=12)) as clock:
        story = Story(seed, analyst, providers, clock)
        providers.author = story.write
        monkeypatch.setattr(client, "call", partial(story.on_call, client.call))
        with connection.execute_wrapper(story.on_statement):
            story.tell()
    assert audit.find_faults() == []
