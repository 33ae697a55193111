"""Holds, quarantines, reassignments and feedback that cross work which is under way."""

import pytest

from openarms.core import card_events, events
from openarms.core.actions import BuildMerge, FastForward, GatherEvidence, SaveWork
from openarms.core.card import Evidence, Report, Stage
from openarms.core.card_events import MergeBuilt, MergeLanded, MergeOvertaken, WorkFailed
from openarms.core.notices import Notice
from openarms.core.standing import Wait
from tests.core.world import World, fleet, git_fleet, with_seat


def at(stage, team=None):
    """A world whose one card has come to this stage with the worker `a`."""
    world = World(team or with_seat(git_fleet("a", "b"), "a", interruptible=True))
    world.delegate("First", "a")
    steps = iter(
        [
            lambda: world.begin("1"),
            lambda: world.hook("a", "answer", "Done."),
            lambda: world.checks_end("1", 0),
            lambda: world.verdict("1", "accept"),
            lambda: world.tap("1", "merge"),
            lambda: world.result("1", MergeBuilt, "one", "commit"),
        ]
    )
    while world.stages() != [stage]:
        next(steps)()
    return world


@pytest.mark.parametrize("verb", ["hold", "quarantine", "reassign", "archive"])
def test_what_a_worker_says_after_its_card_was_taken_back_is_ignored(verb):
    world = at(Stage.WORKING)
    launch = world.state.seats["a"].launch
    world.tap("1", verb)
    card = world.state.cards["1"]

    assert world.feed(card_events.WorkReported("a", Report("Done."))).refused
    world.feed(events.HookReported(launch, events.HookKind.ANSWER, "Done."))
    assert (world.state.cards["1"], world.done(GatherEvidence)) == (card, [])
    assert bool(world.done(SaveWork)) == (verb != "quarantine")


@pytest.mark.parametrize("verbs", [["hold"], ["hold", "release"], ["quarantine", "release"], ["reassign"]])
@pytest.mark.parametrize(
    ("stage", "kind", "values"),
    [
        (Stage.PREPARING, card_events.WorkPrepared, ["main"]),
        (Stage.CHECKING, card_events.EvidenceGathered, [Evidence("one")]),
        (Stage.CHECKING, WorkFailed, ["git refused"]),
        (Stage.MERGING, MergeBuilt, ["one", "commit"]),
    ],
)
def test_a_result_of_work_that_was_stopped_changes_nothing(stage, kind, values, verbs):
    world = at(stage)
    late = kind("1", world.state.cards["1"].attempt, *values)
    for verb in verbs:
        assert not world.tap("1", verb).refused
    before = (world.state.cards["1"], len(world.actions))
    world.feed(late)

    assert (world.state.cards["1"], len(world.actions)) == before


@pytest.mark.parametrize(("verb", "wait"), [("hold", Wait.MERGE), ("quarantine", Wait.MERGE_TAP)])
def test_the_merge_tap_outlasts_a_hold_but_not_a_quarantine(verb, wait):
    world = at(Stage.MERGING)
    world.tap("1", verb)
    world.tap("1", "release")

    assert world.waits_for("1") is wait


def test_a_seat_is_quarantined_with_a_card_that_it_handed_over_in_the_middle_of_a_round():
    world = at(Stage.WORKING)
    world.tap("1", "reassign")
    world.begin("1")
    world.steer("a", "quarantine")

    assert (world.waits_for("1"), world.run_of("b")) == (Wait.QUARANTINE, None)


def test_a_card_of_two_quarantined_seats_waits_for_both():
    world = at(Stage.WORKING)
    world.tap("1", "reassign")
    world.begin("1")
    for seat, verb in [("a", "quarantine"), ("b", "quarantine"), ("a", "release")]:
        world.steer(seat, verb)
    assert world.waits_for("1") is Wait.QUARANTINE

    world.steer("b", "release")
    assert world.waits_for("1") is Wait.OWN_WORKER


@pytest.mark.parametrize("result", [[MergeOvertaken], [WorkFailed, "it has local edits"]])
def test_a_landing_that_misses_is_not_tried_again_once_its_worker_is_quarantined(result):
    world = at(Stage.LANDING)
    world.steer("a", "quarantine")
    world.result("1", *result)
    assert world.waits_for("1") is Wait.QUARANTINE

    world.steer("a", "release")
    assert (world.stages(), len(world.done(BuildMerge))) == ([Stage.ACCEPTED], 1)


@pytest.mark.parametrize("verbs", [["quarantine"], ["quarantine", "release"]])
def test_a_landing_that_could_not_be_called_back_is_recorded(verbs):
    world = at(Stage.LANDING)
    for verb in verbs:
        world.steer("a", verb)
    world.result("1", MergeLanded, "commit")

    assert (world.stages(), world.state.cards["1"].pause) == ([Stage.DONE], None)


def test_a_review_that_has_not_reached_the_pm_is_withdrawn_when_it_quarantines_the_card():
    world = at(Stage.AWAITING_VERDICT)
    world.control("1", "quarantine")

    assert list(world.state.runs) == []


def test_the_pm_cannot_get_round_the_owners_hold_by_a_quarantine_of_its_own():
    world = at(Stage.AWAITING_VERDICT)
    world.take("pm")
    world.tap("1", "hold")
    world.control("1", "quarantine")

    assert world.control("1", "archive").refused
    assert not world.control("1", "release").refused
    assert world.waits_for("1") is Wait.ASKED


def test_feedback_during_a_merge_stops_it_until_the_owner_has_chosen():
    world = at(Stage.MERGING)
    built = MergeBuilt("1", world.state.cards["1"].attempt, "one", "commit")
    world.reply("1", "Wait, the total is wrong.")
    world.feed(built)
    assert (world.waits_for("1"), world.done(FastForward)) == (Wait.MERGE_TAP, [])

    world.tap("1", "send_now")
    world.begin("1")
    assert "the total is wrong" in world.run_of("a").text


def test_feedback_that_comes_too_late_for_the_worker_goes_to_the_pm():
    world = at(Stage.LANDING)
    world.reply("1", "Wait, the total is wrong.")

    assert any("the total is wrong" in run.text for run in world.state.runs)
    assert Notice.FEEDBACK_KEPT not in world.notices()


def test_a_folder_that_can_no_longer_be_surveyed_is_not_done_without_a_tap():
    world = at(Stage.AWAITING_VERDICT, fleet("a"))
    world.verdict("1", "accept", tree="")
    world.checks_end("1", 0, tree="")
    world.verdict("1", "accept", tree="")
    assert world.waits_for("1") is Wait.ACCEPT_TAP

    world.tap("1", "accept")
    world.checks_end("1", 0, tree="")
    assert world.stages() == [Stage.DONE]


def conflicted_at_the_round_limit():
    world = World(git_fleet("a"))
    world.delegate("First")
    for tree in ("one", "two", "three"):
        world.work("1", tree=tree)
        world.tap("1", "merge")
        world.result("1", MergeBuilt, tree, conflicts=("app.py",))
    return world


def test_rework_needs_no_reason_from_the_owner_when_the_round_was_already_sent_back_with_one():
    world = conflicted_at_the_round_limit()
    world.tap("1", "rework")
    world.begin("1")

    assert "conflicts with the base branch in app.py" in world.run_of("a").text


def test_a_conflict_that_went_away_is_not_shown_on_the_merged_card():
    world = conflicted_at_the_round_limit()
    world.tap("1", "merge")
    world.result("1", MergeBuilt, "three", "commit")
    world.result("1", MergeLanded, "commit")

    assert (world.stages(), world.state.cards["1"].round.conflicts) == ([Stage.DONE], ())
