from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from itertools import pairwise

import pytest
import time_machine

from finops import defaults
from finops.ceilings.setting import set_ceiling
from finops.ledger import days
from finops.metering.holds import OverCeiling
from finops.metering.orders import Settled
from finops.models import Entry, MoneyRules
from tests.support.calls import metered_call, order, writing

WEST, MIDDLE, EAST = "Pacific/Pago_Pago", "America/Sao_Paulo", "Pacific/Kiritimati"
START = datetime(2027, 3, 31, 10, 30, tzinfo=UTC)


def restart_in(settings, zone):
    settings.GEO_TIME_ZONE = zone
    defaults.follow_time_zone_setting()


@pytest.mark.parametrize("zone", [WEST, EAST])
def test_a_new_time_zone_opens_no_second_day(providers, settings, zone):
    MoneyRules.objects.update(time_zone=MIDDLE)
    providers.author = writing(9000)
    set_ceiling("day", Decimal("0.11"))
    with time_machine.travel(START, tick=False) as clock:
        assert isinstance(metered_call(order()), Settled)
        restart_in(settings, zone)
        assert isinstance(metered_call(order()), OverCeiling)
        clock.move_to(datetime(2027, 4, 1, 2, 59, tzinfo=UTC))
        assert isinstance(metered_call(order()), OverCeiling)
        clock.move_to(days.calendar().end_of(date(2027, 3, 31)))
        assert isinstance(metered_call(order()), Settled)
    assert [entry.day for entry in Entry.objects.order_by("id")] == [date(2027, 3, 31), date(2027, 4, 1)]


def test_however_often_the_zone_changes_no_day_ends_early_or_comes_back(database, settings):
    seen = []
    with time_machine.travel(START, tick=False) as clock:
        for zone in [EAST, WEST, MIDDLE, WEST, EAST, MIDDLE, EAST] * 4:
            day = days.today()
            end = days.calendar().end_of(day)
            restart_in(settings, zone)
            assert (days.today(), days.calendar().end_of(day) >= end) == (day, True)
            seen.append(day)
            clock.shift(timedelta(hours=7))
    assert all(earlier <= later for earlier, later in pairwise(seen)) and len(set(seen)) > 4
