import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st
from telegram.error import RetryAfter

from openarms.telegram.pacer import Budget, Pacer, Priority


class Clock:
    now = 0

    def __call__(self):
        return self.now


@given(st.lists(st.tuples(st.integers(0, 9), st.sampled_from(Priority)), min_size=25, max_size=120))
def test_no_minute_holds_more_than_the_limit_or_the_boards_share(requests):
    clock, writes = Clock(), []
    budget = Budget(20, clock)
    for pause, priority in requests:
        clock.now += pause
        clock.now += budget.delay(priority)
        budget.spend(priority)
        writes.append((clock.now, priority))
        minute = [priority for at, priority in writes if at > clock.now - 60]
        assert len(minute) <= 20
        assert minute.count(Priority.BOARD) <= 10


def test_an_answer_finds_room_beside_a_busy_board_and_a_command_beside_both():
    budget, writes = Budget(20, Clock()), []
    for priority in reversed(Priority):
        while not budget.delay(priority):
            budget.spend(priority)
            writes.append(priority)

    assert [writes.count(priority) for priority in reversed(Priority)] == [10, 7, 3]


@pytest.mark.filterwarnings("ignore:.*retry_after")
async def test_a_429_pauses_every_writer_for_its_full_wait_even_with_pacing_off():
    budget = Budget(0, Clock())
    with pytest.raises(RetryAfter):
        async with Pacer(budget).turn(Priority.BOARD):
            raise RetryAfter(2000)

    assert budget.delay(Priority.COMMAND) == 2000


async def test_commands_and_answers_go_first_and_equals_keep_their_order():
    pacer, order = Pacer(Budget(0)), []

    async def write(name):
        async with pacer.turn(Priority[name.split()[0].upper()]):
            await asyncio.sleep(0)
            order.append(name)

    await asyncio.gather(*map(write, ["board 1", "board 2", "answer 1", "board 3", "answer 2", "command"]))
    assert order == ["board 1", "command", "answer 1", "answer 2", "board 2", "board 3"]
