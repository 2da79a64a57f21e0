# ruff: noqa: F401
from routing.models.materials import Attachment, Excerpt, Prefix, Skill, Step
from routing.models.pages import Page
from routing.models.pauses import Pause
from routing.models.policy import (
    ChainStep,
    FrontierRule,
    Ladder,
    ModelGroup,
    PolicyVersion,
    Rules,
    ShareCap,
    ShippedDefault,
    TaskType,
)
from routing.models.runs import Attempt, Kind, Restriction, Run, Task
from routing.models.versions import Version

# isort: split
# The other tables are imported from their own modules. Django must load those too.
from routing.models import (
    api_orders,
    bakeoffs,
    calls,
    drafts,
    findings,
    gateway,
    plan_templates,
    renderings,
    schedules,
    scores,
    tables,
    tools,
    transcripts,
    upkeep,
    webhooks,
)
