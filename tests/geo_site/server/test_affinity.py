import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from catalog.common.cores import CAN_CHOOSE, CORES
from catalog.common.thread_pool import THREAD_NAME
from geo_site.server.affinity import MOST_TICKS, Affinity

pytestmark = pytest.mark.skipif(not CAN_CHOOSE or len(CORES) < 2, reason="It needs Linux and two cores.")


def allowed():
    return os.sched_getaffinity(0), os.sched_getscheduler(0)


@pytest.mark.parametrize("ticks", [[False], [True] * MOST_TICKS], ids=["no queue", "time passes"])
def test_only_the_gateways_threads_share_a_core_and_every_thread_is_let_go(ticks):
    usual, affinity = allowed(), Affinity()
    with ThreadPoolExecutor(1) as gateway, ThreadPoolExecutor(1) as page, ThreadPoolExecutor(1) as later:
        gateway.submit(lambda: setattr(threading.current_thread(), "name", THREAD_NAME)).result()
        page.submit(allowed).result()
        affinity.tick(is_busy=True)
        during = [allowed(), *(each.submit(allowed).result() for each in (gateway, later, page))]
        for is_busy in ticks:
            affinity.tick(is_busy=is_busy)
        after = [allowed(), *(each.submit(allowed).result() for each in (gateway, later, page))]
    assert len(during[0][0]) == 1
    assert during == [during[0]] * 3 + [usual]
    assert after == [usual] * 4
