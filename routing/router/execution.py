"""What an approved task may try, now that its prompt is real."""

from dataclasses import replace

from routing.router.access import Access, Profile
from routing.router.chains import able_to_search, effective_chain, pin_alone
from routing.router.fitness import Fitness, led_by
from routing.router.headroom import Headroom
from routing.router.inputs import PlanTask, Situation
from routing.router.outputs import Choice, Option
from routing.router.policy import Policy
from routing.router.sizes import output_size


def options(
    task: PlanTask,
    approved: Choice,
    policy: Policy,
    situation: Situation,
    prompt_bytes: int,
    cap_factor: int = 1,
) -> tuple[Option, ...]:
    """The endpoints to try, in order, the unfit ones included. Empty if the task's type has been deleted."""
    task_type = policy.type_by_name.get(task.type)
    if task_type is None:
        return ()
    access = Access(policy, situation)
    profile = Profile.of(task, task_type, approved.complexity, approved.open_vendors)
    must_search = bool(able_to_search(profile, access))

    def is_lost(alias: str) -> bool:
        cannot_search = must_search and not access.can_search(alias, profile.media_kinds)
        return cannot_search or bool(access.obstacle(alias, profile))

    aliases = led_by(approved.model, approved.fallbacks, task.model) if approved.model else approved.fallbacks
    if task.only and task.model:
        alone = pin_alone(task.model, must_search, profile, access)
        aliases, must_search = alone.aliases, alone.must_search
    elif not aliases or any(map(is_lost, aliases)):
        aliases = tuple(dict.fromkeys((*aliases, *effective_chain(profile, access).aliases)))

    calibrated = situation.history.calibrated(task_type)
    output = output_size(task, calibrated, approved.effort, policy.rules, cap_factor)
    if situation.is_overnight and approved.batch_room is not None:
        output = replace(output, cap=min(output.cap, output.lowest_cap + approved.batch_room))
    fitness = Fitness(task, profile, access, must_search, prompt_bytes, output)
    return tuple(fitness.in_trying_order(aliases, Headroom(situation.headroom)))
