"""Crashes, usage limits and loops: what OpenArms does about them, and when it stops trying."""

import pytest

from openarms.core import card_events, chat_events, events
from openarms.core.actions import LaunchSeat, PrepareWork
from openarms.core.card import Stage
from openarms.core.notices import Command, Notice
from openarms.core.standing import Wait
from tests.core.world import GENERAL, World, fleet, git_fleet, with_seat


def working(team):
    world = World(team)
    world.delegate("First", "a")
    world.begin("1")
    return world


def crash_at_once(world, seat, times):
    """Returns how long each restart was put off."""
    delays = []
    for _ in range(times):
        world.lose(seat)
        for timer in world.state.timers:
            delays.append(timer.due - world.now)
            world.wait(delays[-1])
    return delays


def test_restarts_slow_down_and_end_until_the_owner_asks():
    world = World(fleet())
    assert crash_at_once(world, "pm", 9) == [1, 2, 4, 8, 16, 32, 64, 128]
    world.wait(86400)
    assert world.notices() == [Notice.SEAT_KEEPS_STOPPING, Notice.SEAT_GIVEN_UP]
    assert len(world.done(LaunchSeat)) == 9

    world.steer("pm", "restart")
    assert crash_at_once(world, "pm", 2) == [1, 2]


def test_an_agent_that_stayed_up_starts_its_back_off_anew():
    world = World(fleet())
    crash_at_once(world, "pm", 5)
    world.boot("pm")
    world.wait(61)

    assert crash_at_once(world, "pm", 1) == [1]


def test_an_adopted_pane_is_looked_for_without_end():
    world = World(with_seat(fleet(), "pm", adopted=True))

    assert crash_at_once(world, "pm", 12) == [1, 2, 4, 8, 16, *[30] * 7]


def test_a_worker_that_dies_goes_on_in_its_conversation_but_only_twice_a_round():
    world = working(git_fleet("a"))
    conversation = world.state.seats["a"].loaded
    for _ in range(2):
        world.wait(100)
        world.lose("a")
        world.wait(1)
        world.boot("a")
        world.begin("1")
        assert world.state.seats["a"].loaded == conversation
    world.lose("a")

    assert (world.stages(), len(world.state.cards["1"].rounds)) == ([Stage.CHECKING], 1)
    assert world.notices().count(Notice.WORKER_RESTARTED) == 1


@pytest.mark.parametrize(
    ("trees", "wait"), [(["one", "two", "three"], Wait.ROUND_LIMIT), (["one", "one"], Wait.SAME_DIFF)]
)
def test_rework_that_gets_nowhere_stops_with_one_question_that_only_the_owner_can_answer(trees, wait):
    world = World(git_fleet("a"))
    world.delegate("First")
    for tree in trees:
        world.work("1", exit_code=1, tree=tree)
        world.take("pm")
        world.verdict("1", "rework")
        if world.state.cards["1"].hold:
            assert world.verdict("1", "rework").refused
            assert world.control("1", "release").refused
        world.hook("pm", "answer", "Sent back.")
    world.wait(86400)
    assert (world.waits_for("1"), len(world.done(PrepareWork))) == (wait, len(trees))
    assert world.notices().count(Notice.DECISION_NEEDED) == 1

    world.reply("1", "Try the other way.")
    world.work("1", exit_code=1, tree="four")
    world.verdict("1", "rework")
    world.begin("1")
    assert "Try the other way." in world.run_of("a").text


def test_merge_conflicts_count_as_rounds():
    world = World(git_fleet("a", auto_merge=True))
    world.delegate("First")
    for tree in ("one", "two", "three"):
        world.work("1", tree=tree)
        world.verdict("1", "accept", tree)
        world.result("1", card_events.MergeBuilt, tree, conflicts=("app.py",))

    assert world.waits_for("1") is Wait.ROUND_LIMIT


@pytest.mark.parametrize(("resets_at", "parked_for"), [(5000, 5000), (None, 1800), (-5, 60)])
def test_a_usage_limit_parks_the_card_until_the_reset_and_spends_no_round(resets_at, parked_for):
    world = working(git_fleet("a", "b"))
    world.hook("a", "limit", resets_at=resets_at)
    world.wait(parked_for - 1)
    assert (world.waits_for("1"), world.notices()[-1]) == (Wait.SEAT_LIMITED, Notice.CARD_PARKED)

    world.wait(1)
    world.begin("1")
    assert (world.run_of("a").card, len(world.state.cards["1"].rounds)) == ("1", 1)


def test_finding_the_same_limit_again_is_not_news():
    world = working(git_fleet("a"))
    for _ in range(4):
        world.hook("a", "limit")
        world.wait(1800)
        world.begin("1")

    assert world.notices().count(Notice.CARD_PARKED) == 1


@pytest.mark.parametrize("by_itself", [True, False])
def test_a_parked_card_is_handed_over_with_its_branch_and_feedback(by_itself):
    world = working(git_fleet("a", "b", hand_over=by_itself))
    branch = world.state.cards["1"].branch
    world.reply("1", "Mind the edges.")
    world.hook("a", "limit")
    if not by_itself:
        world.tap("1", "reassign", "b")
    world.begin("1")

    assert all(part in world.run_of("b").text for part in (branch, "Mind the edges.", "over from a"))
    assert (Notice.CARD_HANDED_OVER in world.notices()) == by_itself


def test_a_card_is_not_handed_to_a_seat_that_would_meet_the_same_limit():
    world = working(with_seat(git_fleet("a", "b", hand_over=True), "b", agent="a"))
    world.hook("a", "limit")

    assert world.waits_for("1") is Wait.SEAT_LIMITED


def test_a_review_waits_out_the_limit_of_the_pm_and_keeps_no_worker_waiting():
    world = World(git_fleet("a"))
    world.delegate("First")
    world.delegate("Second")
    world.work("1")
    world.take("pm")
    world.hook("pm", "limit")
    assert (world.waits_for("1"), world.waits_for("2")) == (Wait.SEAT_LIMITED, Wait.PREPARATION)

    world.wait(1800)
    assert world.run_of("pm").card == "1"


def test_a_round_has_only_so_many_questions():
    world = working(git_fleet("a"))
    for number in range(5):
        world.feed(card_events.QuestionAsked("a", "Which one?"))
        world.hook("a", "answer", "Asked.")
        world.finish("pm", f"Number {number}.")
        world.begin("1")
        assert f"Number {number}." in world.run_of("a").text

    assert "all that a round allows" in world.feed(card_events.QuestionAsked("a", "And now?")).text
    assert world.stages() == [Stage.WORKING]


def test_a_round_has_only_so_many_proposals_and_the_next_has_its_own():
    world = working(git_fleet("a"))
    proposal = card_events.ActionProposed("a", "Push it.", "It is ready.")
    assert [world.feed(proposal).refused for _ in range(6)] == [False] * 5 + [True]

    world.hook("a", "answer", "Done.")
    world.checks_end("1", 1)
    world.verdict("1", "rework")
    world.begin("1")
    assert not world.feed(proposal).refused


def test_a_worker_that_is_kept_at_the_desk_is_named_as_the_reason_for_the_wait():
    world = World(git_fleet("a"))
    world.hook("a", "prompt", "typed at the desk")
    world.delegate("First")
    world.wait(100)

    assert (world.notices(), world.waits_for("1")) == ([Notice.CARD_WAITS_FOR_DESK], Wait.SEAT_AT_DESK)


def test_silence_is_told_only_once_in_a_turn():
    world = working(git_fleet("a"))
    for silent in (False, True, False, True):
        world.feed(events.TurnWatched(world.state.seats["a"].launch, world.run_of("a").id, silent))

    assert world.notices() == [Notice.SEAT_SILENT]


def test_the_limit_of_the_next_worker_is_news_and_a_restart_ends_it():
    world = working(git_fleet("a", "b"))
    world.hook("a", "limit")
    world.tap("1", "reassign", "b")
    world.begin("1")
    world.hook("b", "limit", resets_at=6 * 86400)
    assert world.notices() == [Notice.CARD_PARKED] * 2

    world.steer("b", "restart")
    world.boot("b")
    assert world.stages() == [Stage.PREPARING]


def test_a_pm_that_stays_limited_is_told_of_once():
    world = working(git_fleet("a"))
    world.hook("a", "answer", "Done.")
    world.checks_end("1", 0)
    for _ in range(4):
        world.take("pm")
        world.hook("pm", "limit")
        world.wait(1801)

    assert (world.notices(), world.run_of("pm").card) == ([Notice.WAITS_FOR_LIMIT], "1")


def test_the_owner_is_told_when_an_adopted_agent_does_not_stop_or_is_gone():
    world = working(with_seat(fleet("a"), "a", adopted=True))
    world.tap("1", "hold")
    world.wait(11)
    assert world.notices() == [Notice.CANNOT_STOP]

    world.lose("a")
    world.tap("1", "release")
    assert world.waits_for("1") is Wait.SEAT_ABSENT


def test_stop_reaches_a_pm_that_hangs_on_the_topics_card():
    world = working(git_fleet("a"))
    world.hook("a", "answer", "Done.")
    world.checks_end("1", 0)
    world.take("pm")
    world.feed(chat_events.CommandReceived(Command.STOP, "", GENERAL, world.now))
    world.boot("pm")

    assert world.notices() == [Notice.CARD_STOPPED, Notice.STOPPING, Notice.STOPPED]


def test_a_proposal_outlasts_the_pms_usage_limit():
    world = working(git_fleet("a"))
    world.feed(card_events.ActionProposed("a", "Deploy it.", ""))
    world.take("pm")
    world.hook("pm", "limit")
    world.wait(1801)

    assert "> Deploy it." in world.run_of("pm").text


def test_a_limit_that_comes_after_more_work_is_told_again():
    world = working(git_fleet("a"))
    for worked in (0, 10, 3600):
        world.wait(worked)
        world.hook("a", "limit")
        world.wait(1801)
        world.begin("1")

    assert world.notices() == [Notice.CARD_PARKED] * 2
