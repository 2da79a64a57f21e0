from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from catalog.common.amounts import show_usd
from catalog.common.errors import Problem
from catalog.common.terminal import AsJson, agrees, echo, echo_json, echo_table
from finops.identity.actors import Actor
from routing.cli import deciding, display, driving, questions, tables, transcripts
from routing.cli.options import OVERNIGHT_HELP, BudgetUsd, Keep, RunId, Yes, given_a_new_run, usd
from routing.learning.jobs import learn_from
from routing.learning.sampling import due_samples
from routing.models import Kind, Run
from routing.runs.execution.foreground import Foreground, lease_end
from routing.runs.kinds.clarification import forgo_question
from routing.runs.lifecycle import again, control
from routing.runs.lifecycle.submission import Terms
from routing.runs.reporting import finding
from routing.runs.reporting.report import RunReport, spent_by_run

runs = typer.Typer(help="Past and unfinished runs.", no_args_is_help=True)
runs.command()(questions.ask)
runs.command()(transcripts.attempts)


@given_a_new_run
def plan(job: Run, as_json: AsJson = False) -> None:
    """Print a plan and its price. Only the planning call is paid, and with --file not even that."""
    _drive(Actor.at_the_terminal(), job, may_ask=not as_json)
    _print(job, as_json)
    raise typer.Exit(0 if job.status == Run.Status.PLANNED else 1)


@given_a_new_run
def run(job: Run, yes: Yes = False, as_json: AsJson = False) -> None:
    """Print the plan, ask, run it, and print the answer."""
    see_through(Actor.at_the_terminal(), job, yes=yes, as_json=as_json)


@runs.command()
def show(run_id: RunId, as_json: AsJson = False) -> None:
    """Show a run's plan, answers, attempts and cost."""
    job = finding.find(Actor.at_the_terminal(), run_id)
    if job.kind == Kind.TABLE:
        tables.show(job.table, as_json)
        return
    control.reprice(job)
    if job.approved_at and not as_json:
        display.show_plan(RunReport(job), aside=False)
    _print(job, as_json)
    for asked in () if as_json else RunReport(job).questions:
        echo(f"\n## {asked.spec.description}\n")
        display.show_reply(asked)


@runs.command()
def retry(
    run_id: RunId, budget: BudgetUsd = None, keep: Keep = False, yes: Yes = False, as_json: AsJson = False
) -> None:
    """Finish a run that was interrupted, partial or never approved. Finished tasks are not paid again."""
    actor = Actor.at_the_terminal()
    job = finding.find(actor, run_id)
    if job.kind == Kind.TABLE:
        tables.retry(actor, job.table, usd(budget), yes=yes, as_json=as_json)
    if keep:
        control.set_keeping(actor, job, True)
    control.retry(actor, job, usd(budget), lease_end())
    see_through(actor, job, yes=yes, as_json=as_json)


@runs.command("again")
def run_again(
    run_id: RunId,
    budget: BudgetUsd = None,
    keep: Keep = False,
    overnight: Annotated[bool, typer.Option("--overnight", help=OVERNIGHT_HELP)] = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Run the same plan as a new run, with the same files and collections."""
    actor = Actor.at_the_terminal()
    terms = Terms(
        budget=usd(budget), command_lease_until=lease_end(), is_overnight=overnight, keeps_unchanged=keep
    )
    see_through(actor, again.submit(actor, finding.find(actor, run_id), terms), yes=yes, as_json=as_json)


@runs.command()
def decide(
    run_id: RunId,
    decision: Annotated[str, typer.Argument(help="Such as go_on, edit or send_back.")],
    on: Annotated[str | None, typer.Option(help="The wait's id or its task's, if there are several.")] = None,
    text: Annotated[str, typer.Option(help="The text that goes on, a note or an answer.")] = "",
    file: Annotated[Path | None, typer.Option(help="The same, from a file.")] = None,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Decide what a run waits for, and carry on with it."""
    actor = Actor.at_the_terminal()
    job = finding.find(actor, run_id)
    text = deciding.text_in(file) if file else text
    deciding.decide_here(actor, job, deciding.subject_named(job, on), decision, text)
    see_through(actor, job, yes=yes, as_json=as_json)


@runs.command()
def cancel(run_id: RunId) -> None:
    """Stop a run: end its calls within 10 seconds, and cancel its batches at their providers."""
    actor = Actor.at_the_terminal()
    job = finding.find(actor, run_id)
    control.cancel(actor, job)
    if (foreground := Foreground(job)).has_batches():
        with foreground:
            driving.drive(actor, foreground, lambda: None)
    echo(f"Run {job.pk}: {job.status}.")


@runs.command("list")
def list_runs(limit: Annotated[int, typer.Option(min=1, max=1000)] = 20) -> None:
    """List the latest runs."""
    latest = Run.objects.visible_to(Actor.at_the_terminal()).select_related("tenant").order_by("-created_at")
    jobs = list(latest[:limit])
    spent = spent_by_run(jobs)
    rows = ([str(job.pk)[:8], job.status, job.tenant, show_usd(spent[job.pk]), job] for job in jobs)
    echo_table(["Id", "Status", "Tenant", "Spent", "Request"], rows)


def see_through(actor: Actor, job: Run, *, yes: bool, as_json: bool) -> None:
    if yes:
        forgo_question(job)
    _drive(actor, job, may_ask=not (yes or as_json), approves=lambda: _is_approved(actor, job, yes=yes))
    if as_json or job.status != Run.Status.PLANNED:
        _print(job, as_json)
    if job.status in (Run.Status.DONE, Run.Status.PARTIAL):
        _learn(job)
    raise typer.Exit(0 if job.status == Run.Status.DONE else 1)


def _learn(job: Run) -> None:
    if count := due_samples(job.pk).count():
        echo(f"Answers sampled for a judge: {count}. Scoring them is not charged to the run.", aside=True)
    learn_from(job.pk)


def _is_approved(actor: Actor, job: Run, *, yes: bool) -> bool:
    report = RunReport(job)
    display.show_plan(report, aside=True)
    if yes or (job.fits and agrees("Run it?")):
        try:
            control.approve(actor, job, None if yes else job.estimate, report.fingerprint)
            return True
        except control.NotAsShown as change:
            echo(f"{change}\n", aside=True)
            return _is_approved(actor, job, yes=yes)
        except Problem as refusal:
            echo(refusal, aside=True)
    echo(f"Not run. To take it up again: geo runs retry {str(job.pk)[:8]} [--budget USD] [--yes]", aside=True)
    return False


def _drive(actor: Actor, job: Run, *, may_ask: bool, approves: Callable[[], bool] = lambda: False) -> None:
    while True:
        with Foreground(job) as foreground:
            driving.drive(actor, foreground, display.Progress(job).tick)
            if job.status == Run.Status.PLANNED and approves():
                driving.drive(actor, foreground, display.Progress(job).tick)
        # The run is let go while the question stands, so that a decision on its page takes effect.
        if not (job.status == Run.Status.WAITING and may_ask and deciding.was_decided(actor, job)):
            return


def _print(job: Run, as_json: bool) -> None:
    report = RunReport(job)
    if as_json:
        echo_json(report.as_json())
    elif job.status == Run.Status.PLANNED:
        display.show_plan(report, aside=False)
    else:
        display.show_result(report)
