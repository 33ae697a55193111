from openarms.core import card_events, cards, chat_events, events
from openarms.core.actions import LaunchSeat, SendAnswer, TypeTurn
from openarms.core.card import Evidence, Report, Stage
from openarms.core.fleet import Check, Place, Role, SeatSpec
from openarms.core.model import TimerKind
from openarms.core.notices import Notice
from tests.core.world import GENERAL, TESTS, World, fleet, git_fleet


def test_an_unconfirmed_turn_goes_to_the_next_launch_but_not_for_ever():
    world = World(fleet())
    world.say("poison")
    world.say("next")
    for _ in range(2):
        assert world.run_of("pm").text == "poison"
        world.typed("pm")
        world.lose("pm")
        world.wait(2)
        world.boot("pm")

    assert world.run_of("pm").text == "next"
    assert world.notices() == [Notice.SEAT_STOPPED]


def test_a_burst_in_one_topic_brings_no_notices():
    world = World(fleet())
    for number in range(5):
        world.say(str(number))
    for number in range(5):
        world.take("pm")
        world.wait(100)
        world.hook("pm", "answer", str(number))

    assert [action.text for action in world.done(SendAnswer)] == list("01234")
    assert world.notices() == []
    assert list(world.state.timers) == []


def test_a_timer_that_was_set_again_ignores_its_old_firing():
    world = World(fleet(turn=60))
    world.say("hello")
    world.take("pm")
    world.feed(events.TimerFired(TimerKind.RUN_TIMEOUT, world.run_of("pm").id, due=5))

    assert world.run_of("pm")


def test_a_run_cancelled_before_it_is_typed_frees_the_seat():
    world = World(fleet())
    world.say("one")
    world.say("two")
    run = world.run_of("pm")
    world.feed(chat_events.RunCancelRequested(run.id))
    world.feed(events.TurnWithdrawn(world.state.seats["pm"].launch, run.id))
    world.wait(20)

    assert world.run_of("pm").text == "two"
    assert len(world.done(LaunchSeat)) == 1


def test_a_folder_has_one_card_at_a_time():
    world = World(fleet("a", "b"))
    world.delegate("First")
    world.delegate("Second")
    world.work("1")
    assert world.stages() == [Stage.AWAITING_VERDICT, Stage.QUEUED]

    world.verdict("First", "accept")
    assert world.stages() == [Stage.DONE, Stage.PREPARING]


def test_a_card_left_without_a_verdict_stalls_nothing_and_its_evidence_goes_stale():
    world = World(fleet("a"))
    world.delegate("First")
    world.delegate("Second")
    world.work("1")
    world.finish("pm", "Shall I accept it?")
    assert world.stages() == [Stage.AWAITING_VERDICT, Stage.PREPARING]

    world.begin("2")
    world.verdict("First", "accept", tree="two")
    assert world.stages() == [Stage.APPROVED, Stage.WORKING]
    world.hook("a", "answer", "Done.")
    world.checks_end("2", 0, tree="two")
    world.verdict("Second", "accept", tree="two")
    world.checks_end("1", 1, tree="two")
    assert world.stages() == [Stage.AWAITING_VERDICT, Stage.DONE]
    assert world.verdict("First", "accept").refused


def test_checks_that_began_while_a_timed_out_worker_was_still_at_it_are_not_trusted():
    world = World(fleet("a", turn=60))
    world.delegate("First")
    world.begin("1")
    world.wait(61)
    world.checks_end("1", 0)

    assert "not Done yet" in world.verdict("1", "accept").text
    assert world.stages() == [Stage.APPROVED]
    world.hook("a", "answer", "At last.")
    world.checks_end("1", 0)
    assert world.stages() == [Stage.DONE]


def test_rework_goes_to_the_same_worker_before_new_work():
    world = World(fleet("a", "b"))
    world.delegate("First", seat="b")
    world.delegate("Second")
    world.work("1", exit_code=1)
    world.verdict("1", "rework")
    world.begin("1")

    assert (world.run_of("b").card, world.run_of("a")) == ("1", None)


def test_results_of_an_earlier_round_change_nothing():
    world = World(fleet("a"))
    world.delegate("First")
    world.begin("1")
    world.hook("a", "answer", "Done.")
    old_attempt = world.state.cards["1"].attempt
    world.checks_end("1", 1)
    world.verdict("1", "rework")
    world.begin("1")
    world.hook("a", "answer", "Done.")
    world.feed(card_events.EvidenceGathered("1", old_attempt, Evidence("one")))

    assert world.stages() == [Stage.CHECKING]


def test_the_pm_is_not_woken_for_a_card_that_it_has_already_decided():
    world = World(fleet("a"))
    world.delegate("First")
    world.say("how is it going?")
    world.work("1")
    world.verdict("1", "accept")
    world.finish("pm")

    assert list(world.state.runs) == []
    assert len(world.done(TypeTurn)) == 2


def test_refusals_name_the_cause_and_change_nothing():
    world = World(fleet("a"))
    world.delegate("Same")
    world.delegate("Same")
    world.begin("1")

    assert "numbers: 1, 2" in world.verdict("same", "hold").text
    assert "it is with its worker" in world.verdict("#1", "accept").text
    assert "No card on the board" in world.verdict("3", "accept").text
    assert world.stages() == [Stage.WORKING, Stage.QUEUED]
    assert "no worker" in World(fleet()).delegate("Any").text


def test_a_card_with_no_worker_running_says_so():
    world = World(fleet("a", restart=100))
    world.lose("a")
    world.delegate("First")
    world.wait(31)

    assert world.notices() == [Notice.CARD_WAITS_FOR_WORKER]


def test_renamed_seats_take_over_what_was_waiting():
    world = World(fleet("old"))
    world.delegate("First")
    world.begin("1")
    world.say("typed but unconfirmed")
    world.restart(fleet("new", pm="lead"))
    assert world.run_of("lead").text == "typed but unconfirmed"

    world.begin("1")
    assert world.run_of("new").card == "1"


def test_a_turn_that_is_never_confirmed_is_explained_and_does_not_hold_the_seat_for_ever():
    world = World(fleet())
    world.say("first")
    world.take("pm")
    world.say("swallowed", Place(-100, 7))
    world.wait(100)
    world.hook("pm", "answer", "Done.")
    world.typed("pm")
    world.wait(155)
    world.boot("pm")
    world.say("next")

    assert world.notices() == [Notice.WAITS_FOR_TOPIC, Notice.WAITS_FOR_CONFIRMATION, Notice.NEVER_CONFIRMED]
    assert (world.run_of("pm").text, len(world.done(LaunchSeat))) == ("next", 2)


def test_a_message_that_could_not_be_typed_does_not_run_out_of_time():
    world = World(fleet(turn=60))
    world.say("hello")
    world.wait(3600)

    assert world.run_of("pm").text == "hello"
    assert world.notices() == [Notice.WAITS_FOR_PROMPT]


def test_tool_calls_from_the_desk_are_not_credited_to_a_turn_that_is_still_waiting():
    world = World(fleet("a"))
    world.say("not typed yet", Place(-100, 7))
    world.delegate("From the desk")

    assert world.state.cards["1"].asked_in == GENERAL.session_id
    assert world.feed(card_events.WorkReported("a", Report("Done."))).refused


def test_cards_that_were_only_in_line_get_one_notice_when_their_worker_goes():
    world = World(git_fleet("a", restart=1000))
    for title in ("First", "Second", "Third"):
        world.delegate(title)
    world.wait(100)
    assert world.notices() == []

    world.lose("a")
    world.wait(100)
    assert world.notices() == [Notice.CARD_WAITS_FOR_WORKER]


def test_a_folder_inside_another_waits_for_it():
    team = fleet("a")
    team.seats["inner"] = SeatSpec("inner", Role.WORKER, "/app/web")
    team.seats["beside"] = SeatSpec("beside", Role.WORKER, "/app-web")
    world = World(team)
    for seat in ("a", "inner", "beside"):
        world.delegate(seat, seat)

    assert world.stages() == [Stage.PREPARING, Stage.QUEUED, Stage.PREPARING]


def test_open_cards_keep_their_checks_when_their_project_is_renamed():
    world = World(fleet("a"))
    world.delegate("First")
    world.delegate("Second")
    world.restart(fleet("a", project="web"))
    world.work("1")
    world.verdict("1", "accept")

    assert cards.checks_of(world.state, world.state.cards["1"]) == (TESTS,)
    assert world.stages() == [Stage.DONE, Stage.PREPARING]


def test_a_card_whose_project_is_gone_does_not_become_unchecked():
    world = World(fleet("a"))
    world.delegate("First")
    world.restart(fleet(project="other"))

    [check] = cards.checks_of(world.state, world.state.cards["1"])
    assert check.command.endswith("; false")


def test_a_check_that_was_added_since_the_evidence_runs_before_done():
    world = World(fleet("a"))
    world.delegate("First")
    world.work("1")
    world.restart(fleet("a", checks=(TESTS, Check("lint", "ruff"))))
    world.verdict("1", "accept")

    assert world.stages() == [Stage.CHECKING]
