import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st
from telegram.error import RetryAfter

from openarms.telegram.pacer import Budget, Pacer


class Clock:
    now = 0

    def __call__(self):
        return self.now


@given(st.lists(st.tuples(st.integers(0, 9), st.booleans()), min_size=25, max_size=120))
def test_no_minute_holds_more_than_the_limit_or_the_boards_share(requests):
    clock, writes = Clock(), []
    budget = Budget(20, clock)
    for pause, urgent in requests:
        clock.now += pause
        clock.now += budget.delay(urgent=urgent)
        budget.spend(urgent=urgent)
        writes.append((clock.now, urgent))
        minute = [urgent for at, urgent in writes if at > clock.now - 60]
        assert len(minute) <= 20
        assert minute.count(False) <= 12


def test_an_answer_does_not_wait_for_a_busy_board():
    budget = Budget(20, Clock())
    while not budget.delay(urgent=False):
        budget.spend(urgent=False)
    answers = 0
    while not budget.delay(urgent=True):
        budget.spend(urgent=True)
        answers += 1

    assert answers == 8


@pytest.mark.filterwarnings("ignore:.*retry_after")
async def test_a_429_pauses_every_writer_for_its_full_wait_even_with_pacing_off():
    budget = Budget(0, Clock())
    with pytest.raises(RetryAfter):
        async with Pacer(budget).turn(urgent=False):
            raise RetryAfter(2000)

    assert budget.delay(urgent=True) == 2000


async def test_answers_go_first_and_equals_keep_their_order():
    pacer, order = Pacer(Budget(0)), []

    async def write(name):
        async with pacer.turn(urgent=name.startswith("answer")):
            await asyncio.sleep(0)
            order.append(name)

    await asyncio.gather(*map(write, ["card 1", "card 2", "answer 1", "card 3", "answer 2"]))
    assert order == ["card 1", "answer 1", "answer 2", "card 2", "card 3"]
