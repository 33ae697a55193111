from openarms.core import events
from openarms.core.actions import LaunchSeat, Notice, RunChecks, SendAnswer, SendNotice, TypeTurn
from openarms.core.fleet import Check, Place, Role, SeatSpec
from openarms.core.model import Report, Stage, TimerKind, Verdict
from tests.core.world import GENERAL, TESTS, World, fleet


def notices(world):
    return [action.notice for action in world.done(SendNotice)]


def delegate(world, title, seat=None):
    return world.feed(events.WorkDelegated("pm", title, "Do it.", seat))


def verdict(world, card, verdict):
    return world.feed(events.VerdictGiven(card, Verdict(verdict), "Because."))


def stages(world):
    return [card.stage for card in world.state.cards]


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
    assert notices(world) == [Notice.SEAT_STOPPED]


def test_restarts_slow_down_and_the_person_is_told_once():
    world = World(fleet())
    delays = []
    for _ in range(11):
        world.lose("pm")
        [timer] = world.state.timers
        delays.append(timer.due - world.now)
        world.wait(delays[-1])

    assert delays == [1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300]
    assert notices(world) == [Notice.SEAT_KEEPS_STOPPING]


def test_a_burst_in_one_topic_brings_no_notices():
    world = World(fleet())
    for number in range(5):
        world.say(str(number))
    for number in range(5):
        world.take("pm")
        world.wait(100)
        world.hook("pm", "answer", str(number))

    assert [action.text for action in world.done(SendAnswer)] == list("01234")
    assert notices(world) == []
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
    world.feed(events.RunCancelRequested(run.id))
    world.feed(events.TurnWithdrawn(world.state.seats["pm"].launch, run.id))
    world.wait(20)

    assert world.run_of("pm").text == "two"
    assert len(world.done(LaunchSeat)) == 1


def test_a_folder_has_one_card_at_a_time():
    world = World(fleet("a", "b"))
    delegate(world, "First")
    delegate(world, "Second")
    world.finish("a")
    world.checks_end("1", 0)
    assert stages(world) == [Stage.AWAITING_VERDICT, Stage.QUEUED]

    verdict(world, "First", "accept")
    assert stages(world) == [Stage.DONE, Stage.WORKING]


def test_a_card_left_without_a_verdict_stalls_nothing_and_its_evidence_goes_stale():
    world = World(fleet("a"))
    delegate(world, "First")
    delegate(world, "Second")
    world.finish("a")
    world.checks_end("1", 0)
    world.finish("pm", "Shall I accept it?")
    assert stages(world) == [Stage.AWAITING_VERDICT, Stage.WORKING]

    verdict(world, "First", "accept")
    assert stages(world) == [Stage.AWAITING_RECHECK, Stage.WORKING]
    world.finish("a")
    world.checks_end("2", 0)
    verdict(world, "Second", "accept")
    world.checks_end("1", 1)
    assert stages(world) == [Stage.AWAITING_VERDICT, Stage.DONE]
    assert verdict(world, "First", "accept").refused


def test_checks_that_began_while_a_timed_out_worker_was_still_at_it_are_not_trusted():
    world = World(fleet("a", turn=60))
    delegate(world, "First")
    world.take("a")
    world.wait(61)
    world.checks_end("1", 0)

    assert "not Done yet" in verdict(world, "1", "accept").text
    assert stages(world) == [Stage.AWAITING_RECHECK]
    world.hook("a", "answer", "At last.")
    world.checks_end("1", 0)
    assert stages(world) == [Stage.DONE]


def test_rework_goes_to_the_same_worker_before_new_work():
    world = World(fleet("a", "b"))
    delegate(world, "First", seat="b")
    delegate(world, "Second")
    world.finish("b")
    world.checks_end("1", 1)
    verdict(world, "1", "rework")

    assert (world.run_of("b").card, world.run_of("a")) == ("1", None)


def test_results_of_an_earlier_round_change_nothing():
    world = World(fleet("a"))
    delegate(world, "First")
    world.finish("a")
    old_attempt = world.state.cards["1"].check_attempt
    world.checks_end("1", 1)
    verdict(world, "1", "rework")
    world.finish("a")
    world.feed(events.ChecksFinished("1", old_attempt, ()))

    assert stages(world) == [Stage.CHECKING]


def test_the_pm_is_not_woken_for_a_card_that_it_has_already_decided():
    world = World(fleet("a"))
    delegate(world, "First")
    world.say("how is it going?")
    world.finish("a")
    world.checks_end("1", 0)
    verdict(world, "1", "accept")
    world.finish("pm")

    assert list(world.state.runs) == []
    assert len(world.done(TypeTurn)) == 2


def test_refusals_name_the_cause_and_change_nothing():
    world = World(fleet("a"))
    delegate(world, "Same")
    delegate(world, "Same")

    assert "numbers: 1, 2" in verdict(world, "same", "hold").text
    assert "it is with its worker" in verdict(world, "#1", "accept").text
    assert "No card on the board" in verdict(world, "3", "accept").text
    assert stages(world) == [Stage.WORKING, Stage.QUEUED]
    assert "no worker" in delegate(World(fleet()), "Any").text


def test_a_card_with_no_worker_running_says_so():
    world = World(fleet("a", restart=100))
    world.lose("a")
    delegate(world, "First")
    world.wait(31)

    assert notices(world) == [Notice.CARD_WAITS_FOR_WORKER]


def test_renamed_seats_take_over_what_was_waiting():
    world = World(fleet("old"))
    delegate(world, "First")
    world.take("old")
    world.say("typed but unconfirmed")
    world.restart(fleet("new", pm="lead"))
    assert world.run_of("lead").text == "typed but unconfirmed"

    world.checks_end("1", 1)
    verdict(world, "1", "rework")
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

    assert notices(world) == [Notice.WAITS_FOR_TOPIC, Notice.WAITS_FOR_CONFIRMATION, Notice.NEVER_CONFIRMED]
    assert (world.run_of("pm").text, len(world.done(LaunchSeat))) == ("next", 2)


def test_a_message_that_could_not_be_typed_does_not_run_out_of_time():
    world = World(fleet(turn=60))
    world.say("hello")
    world.wait(3600)

    assert world.run_of("pm").text == "hello"
    assert notices(world) == [Notice.WAITS_FOR_PROMPT]


def test_tool_calls_from_the_desk_are_not_credited_to_a_turn_that_is_still_waiting():
    world = World(fleet("a"))
    world.say("not typed yet", Place(-100, 7))
    delegate(world, "From the desk")

    assert world.state.cards["1"].asked_in == GENERAL.session_id
    assert world.feed(events.WorkReported("a", Report("Done."))).refused


def test_cards_that_were_only_in_line_get_one_notice_when_their_worker_goes():
    world = World(fleet("a"))
    world.hook("a", "prompt", "typed at the desk")
    delegate(world, "First")
    delegate(world, "Second")
    world.wait(100)
    assert notices(world) == []

    world.lose("a")
    world.wait(100)
    assert notices(world) == [Notice.CARD_WAITS_FOR_WORKER]


def test_a_folder_inside_another_waits_for_it():
    team = fleet("a")
    team.seats["inner"] = SeatSpec("inner", Role.WORKER, "/app/web")
    team.seats["beside"] = SeatSpec("beside", Role.WORKER, "/app-web")
    world = World(team)
    for seat in ("a", "inner", "beside"):
        delegate(world, seat, seat)

    assert stages(world) == [Stage.WORKING, Stage.QUEUED, Stage.WORKING]


def test_open_cards_keep_their_checks_when_their_project_is_renamed():
    world = World(fleet("a"))
    delegate(world, "First")
    delegate(world, "Second")
    world.restart(fleet("a", project="web"))
    world.finish("a")
    world.checks_end("1", 0)
    verdict(world, "1", "accept")

    assert world.done(RunChecks)[0].checks == (TESTS,)
    assert stages(world) == [Stage.DONE, Stage.WORKING]


def test_a_card_whose_project_is_gone_does_not_become_unchecked():
    world = World(fleet("a"))
    delegate(world, "First")
    world.restart(fleet(project="other"))

    [check] = world.done(RunChecks)[0].checks
    assert check.command.endswith("; false")


def test_a_check_that_was_added_since_the_evidence_runs_before_done():
    world = World(fleet("a", checks=()))
    delegate(world, "First")
    world.finish("a")
    world.restart(fleet("a", checks=(Check("lint", "ruff"),)))
    verdict(world, "1", "accept")

    assert stages(world) == [Stage.CHECKING]
