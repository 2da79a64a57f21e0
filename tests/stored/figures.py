"""What a data folder holds, read the same way when it is stored and when a later release opens it."""

import hashlib

from django.apps import apps
from django.db.models import Sum

from catalog.common.money import plain
from finops.models import Ceiling, Entry
from finops.models.statements import Statement
from routing.models import Run, Version
from routing.models.tables import Table
from routing.policy.versions import current_policy
from routing.runs.reporting.report import RunReport
from routing.tables.results import download_of

OUR_APPS = ("catalog", "finops", "retrieval", "routing")
# The job code of a call that is stored in flight, and so is entered only once the folder is opened.
CUT_OFF = "cut-off"


def row_counts():
    models = [model for app in OUR_APPS for model in apps.get_app_config(app).get_models(True)]
    return {model._meta.label: model._base_manager.count() for model in models if not model._meta.proxy}


def figures():
    sums = Entry.objects.exclude(job_code=CUT_OFF).values_list("tenant", "basis").annotate(Sum("amount"))
    rules = current_policy().rules
    return {
        "ledger": {f"{tenant}, {basis}": plain(amount) for tenant, basis, amount in sums},
        "ceilings": {each.scope: plain(each.amount) for each in Ceiling.objects.all()},
        "statements": {
            each.tenant: [plain(each.cost), plain(each.markup)] for each in Statement.objects.all()
        },
        "edited rules": [float(rules.judged_share), rules.passages_per_search],
        "runs": {str(run.pk): _run(run) for run in Run.objects.filter(kind="plan")},
        "versions": [_digest(each.text) for each in Version.objects.order_by("pk")],
        "tables": sorted(download_of(each).content.decode() for each in Table.objects.all()),
    }


def _run(run):
    report = RunReport(run).as_json()
    tasks = {
        task["id"]: {
            "status": task["status"],
            "output": _digest(task["output"] or ""),
            "attempts": [f"{each['model']} {each['outcome']}" for each in task["attempts"]],
            "sources": [each["url"] for each in task["sources"]],
        }
        for task in report["tasks"]
    }
    return {"status": report["status"], "spent": report["spent_usd"], "tasks": tasks}


def _digest(text):
    return hashlib.sha256(text.encode()).hexdigest()[:16]
