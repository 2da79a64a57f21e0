import asyncio
import threading
from contextvars import ContextVar

import pytest

from catalog.common import thread_pool
from catalog.common.resumable import awaiting, run
from catalog.common.thread_pool import Threads
from catalog.common.waking import Bell
from geo_site.bench.services import wait_until

name = ContextVar("name")


def test_work_keeps_its_context_across_waits_and_hears_their_errors():
    async def broken():
        raise ValueError("lost")

    def work(number):
        name.set(number)
        try:
            yield broken()
        except ValueError:
            yield asyncio.sleep(0)
        if number == 19:
            raise LookupError
        return name.get()

    async def all_at_once():
        threads = Threads(3, lambda: steps.append(threading.get_ident()))
        return await asyncio.gather(*(threads.finish(work(n), n) for n in range(20)), return_exceptions=True)

    steps = []
    *numbers, error = asyncio.run(all_at_once())
    assert (numbers, type(error), len(steps)) == ([*range(19)], LookupError, 60)
    assert len(set(steps)) <= 3


def test_a_quiet_owner_does_not_wait_behind_a_burst():
    def work(owner):
        assert all_have_come.wait(30)
        served.append(owner)
        yield from ()

    async def burst():
        threads = Threads(1, lambda: None)
        tasks = [asyncio.create_task(threads.finish(work(each), each)) for each in ["busy"] * 50 + ["quiet"]]
        await asyncio.sleep(0)
        all_have_come.set()
        await asyncio.gather(*tasks)

    served, all_have_come = [], threading.Event()
    asyncio.run(burst())
    assert served.index("quiet") == 2


def test_work_that_blocks_gives_its_place_up_but_takes_only_so_many_threads(monkeypatch):
    def slow():
        blocked.append(threading.current_thread())
        run(awaiting(asyncio.to_thread(may_end.wait, 30)))
        yield from ()

    def quick():
        yield from ()
        return len(blocked)

    async def both():
        threads = Threads(1, lambda: None)
        tasks = [asyncio.create_task(threads.finish(slow(), "slow")) for _ in range(5)]
        await asyncio.to_thread(wait_until, lambda: len(blocked) == 2)
        assert await threads.finish(quick(), "quick") == 2
        may_end.set()
        await asyncio.gather(*tasks)

    monkeypatch.setattr(thread_pool, "MOST_BLOCKED", 2)
    blocked, may_end = [], threading.Event()
    asyncio.run(both())
    wait_until(lambda: sum(each.is_alive() for each in set(blocked)) <= 1)


@pytest.mark.parametrize("delay", [0, 0.02])
def test_a_bell_ends_a_wait_that_is_under_way_or_the_next(delay):
    def work():
        yield asyncio.wait_for(bell.wait(60), 30)

    bell = Bell()
    threading.Timer(delay, bell.ring).start()
    run(work())
