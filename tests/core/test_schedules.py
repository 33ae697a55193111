from dataclasses import replace

from openarms.core import events
from openarms.core.actions import PlanSchedule, SendView, TypeTurn
from openarms.core.notices import Notice, Verb
from tests.core.world import World, fleet

HOUR = 3600


def scheduled(every=HOUR):
    world = World(fleet())
    world.feed(events.ScheduleAdded("pm", "Look", "Look around.", HOUR, every))
    return world


def be_down_for(world, seconds):
    world.now += seconds
    world.restart(world.state.fleet)
    world.wait(0)


def test_firings_that_were_missed_come_to_one():
    world = scheduled()
    be_down_for(world, 10.5 * HOUR)
    world.finish("pm")
    world.feed(events.SchedulePlanned("1", 11 * HOUR))
    assert len(world.done(TypeTurn)) == len(world.done(PlanSchedule)) == 1

    world.wait(HOUR / 2)
    assert "Look around." in world.run_of("pm").text


def test_a_one_off_that_was_missed_fires_and_ends():
    world = scheduled(every=None)
    be_down_for(world, 10 * HOUR)

    assert "Look around." in world.run_of("pm").text
    assert list(world.state.schedules) == []


def test_firings_do_not_pile_up_behind_a_busy_pm():
    world = scheduled()
    for hour in range(2, 6):
        world.wait(HOUR)
        world.feed(events.SchedulePlanned("1", hour * HOUR))

    assert len(list(world.state.runs)) == 1


def test_a_plan_that_comes_after_a_pause_sets_nothing():
    world = scheduled()
    world.wait(HOUR)
    world.finish("pm")
    world.feed(events.ScheduleRequested(Verb.PAUSE, "Look"))
    world.feed(events.SchedulePlanned("1", 2 * HOUR))

    assert list(world.state.timers) == []


def test_a_plan_for_an_instant_that_has_fired_does_not_fire_it_again():
    world = World(replace(fleet(), digest="0 * * * *"))
    for due in (HOUR, HOUR, 2 * HOUR):
        world.feed(events.SchedulePlanned("digest", due))
        world.wait(due - world.now)

    assert len(world.done(SendView)) == 2


def test_a_firing_outlasts_the_pms_usage_limit_and_any_other_failure_is_told():
    world = scheduled(every=None)
    world.wait(HOUR)
    world.take("pm")
    world.hook("pm", "limit")
    world.wait(1801)
    assert "Look around." in world.run_of("pm").text

    world.take("pm")
    world.hook("pm", "error", "out of memory")
    assert world.notices() == [Notice.WAITS_FOR_LIMIT, Notice.SCHEDULE_FAILED]
