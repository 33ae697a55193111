import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st
from telegram.error import RetryAfter

from openarms.telegram.pacer import Budget, Pacer, Pacers, Priority


class Clock:
    now = 0

    def __call__(self):
        return self.now


@given(st.lists(st.tuples(st.integers(0, 9), st.sampled_from(Priority)), min_size=25, max_size=120))
def test_no_minute_holds_more_than_the_limit_and_eight_stay_free_for_a_person(requests):
    clock, writes = Clock(), []
    budget = Budget(20, clock)
    for pause, priority in requests:
        clock.now += pause
        clock.now += budget.delay(priority)
        budget.spend(priority)
        writes.append((clock.now, priority))
        minute = [priority for at, priority in writes if at > clock.now - 60]
        assert len(minute) <= 20
        assert sum(priority >= Priority.RESULT for priority in minute) <= 12


def test_each_priority_finds_room_beside_all_that_come_after_it():
    budget, writes = Budget(20, Clock()), []
    for priority in reversed(Priority):
        while not budget.delay(priority):
            budget.spend(priority)
            writes.append(priority)

    assert [writes.count(priority) for priority in reversed(Priority)] == [6, 6, 0, 1, 6, 1]


@pytest.mark.filterwarnings("ignore:.*retry_after")
async def test_a_429_pauses_the_whole_chat_but_one_on_a_reaction_only_the_light_calls():
    pacers = Pacers(0)
    for pacer in (pacers.writes(-1), pacers.light(-2)):
        with pytest.raises(RetryAfter):
            async with pacer.turn(Priority.CARD):
                raise RetryAfter(2000)

    def paused(chat):
        return [
            pacer.budget.delay(Priority.COMMAND) > 1900 for pacer in (pacers.writes(chat), pacers.light(chat))
        ]

    assert [paused(chat) for chat in (-1, -2, 3)] == [[True, True], [False, True], [False, False]]


async def test_commands_and_answers_go_first_and_a_stream_of_cards_starves_nothing():
    clock = Clock()
    pacer, order = Pacer(Budget(0, clock)), []

    async def write(name):
        async with pacer.turn(Priority[name.split()[0].upper()]):
            await asyncio.sleep(0)
            clock.now += 10 * name.startswith("card")
            order.append(name)

    cards = [f"card {number}" for number in range(8)]
    await asyncio.gather(*map(write, [*cards, "progress", "result", "answer 1", "answer 2", "command"]))
    assert order[:7] == ["card 0", "command", "answer 1", "answer 2", "card 1", "result", "card 2"]
    assert order.index("progress") < order.index("card 7")
