from dataclasses import replace

import pytest

from openarms.core import chat_events, events
from openarms.core.actions import PressKeys, SendAnswer, ShowAsk, TypeTurn
from openarms.core.ask import Act, AskKind, Shown, Sight
from openarms.core.ask_events import AskPressed, AskShown, ScreenSeen
from openarms.core.notices import Command, Notice
from tests.core.world import GENERAL, World, git_fleet, with_seat


def working(**changes):
    fleet = with_seat(git_fleet("a"), "a", **changes)
    project = replace(fleet.projects["app"], allow=("pytest -q", "git diff *"))
    world = World(replace(fleet, projects={"app": project}))
    world.delegate("First")
    world.begin("1")
    return world


@pytest.mark.parametrize(
    ("command", "allowed"),
    [
        *((command, True) for command in ("pytest -q", "pytest -q\n", "git diff", "git diff HEAD~1 한글.py")),
        *((f"git diff {rest}", False) for rest in ("; x", "&& x", "| x", "> x", "$(x)", "`x`", "\nx", "'a'")),
        *((command, False) for command in ("pytest -q -x", "git difftool", "git", "X=1 pytest -q")),
    ],
)
def test_the_allow_list_covers_only_plain_arguments(command, allowed):
    world = working()
    world.wants("a", command, held=True)

    assert (world.done(ShowAsk) == []) == allowed


@pytest.mark.parametrize(("setting", "contained"), [(True, True), (True, False), (False, True)])
def test_an_edit_needs_no_tap_only_by_the_seats_setting_and_within_its_folder(setting, contained):
    world = working(edits_freely=setting)
    world.wants("a", "pytest -q", Act.EDIT, contained=contained, held=True)

    assert (world.done(ShowAsk) == []) == (setting and contained)


def test_a_refusal_that_ends_the_turn_spends_no_round_and_the_run_goes_on():
    world = working(denial_ends_turn=True)
    run = world.run_of("a")
    ask = world.wants("a", "rm -rf build")
    world.wait(8 * 3600)
    world.feed(AskPressed(ask, pressed=True))
    world.hook("a", "error", "The turn was interrupted.")

    assert world.done(PressKeys) == [PressKeys(ask)]
    assert [action.run_id for action in world.done(TypeTurn)] == [run.id, run.id]
    assert world.run_of("a").turn_id != run.turn_id
    assert "rm -rf build\n\nNobody answered in time" in world.run_of("a").sequel
    world.finish("a")
    assert (len(world.state.cards["1"].rounds), world.state.cards["1"].round.mishap) == (1, "")


def test_a_subagent_neither_ends_the_turn_nor_is_mirrored():
    world = World(git_fleet())
    world.say("Hello")
    seat = world.state.seats["pm"]
    for kind, text, source in (
        ("prompt", seat.turn.turn_id, "main"),
        ("prompt", "Look into it", "sub"),
        ("answer", "Looked.", "sub"),
        ("answer", "Hello.", "main"),
        ("prompt", "", "main"),
        ("answer", "The build has finished.", "main"),
    ):
        world.feed(events.HookReported(seat.launch, events.HookKind(kind), text, source=source))

    assert [(said.text, said.heading, said.silent) for said in world.done(SendAnswer)] == [
        ("Hello.", None, False),
        ("The build has finished.", Notice.SAID_AT_DESK, False),
    ]


def at_a_question():
    world = World(with_seat(git_fleet(), "pm", dismisses_dialogs=True))
    world.say("Deploy it")
    world.take("pm")
    world.feed(ScreenSeen("pm", world.state.seats["pm"].launch, AskKind.DIALOG, Sight("digest")))
    [ask] = world.state.asks
    world.feed(AskShown(ask.id, Shown(GENERAL, 5)))
    world.say("Use staging", reply_to=5)
    return world


def test_a_reply_to_a_question_arrives_once_however_the_turn_ends():
    dismissed, unheeded = at_a_question(), at_a_question()
    dismissed.hook("pm", "error", "The turn was interrupted.")
    unheeded.hook("pm", "answer", "Deployed.")

    assert [(run.text, run.sequel.endswith("Use staging")) for run in dismissed.state.runs] == [
        ("Deploy it", True)
    ]
    assert [(run.text, run.sequel) for run in unheeded.state.runs] == [("Use staging", "")]


def test_a_turn_goes_on_in_its_own_conversation_after_new():
    world = at_a_question()
    launch = world.state.seats["pm"].launch
    world.feed(chat_events.CommandReceived(Command.NEW, "", GENERAL, world.now))
    world.hook("pm", "error", "The turn was interrupted.")

    assert (world.state.seats["pm"].launch, world.run_of("pm").text) == (launch, "Deploy it")


def test_an_answer_that_comes_after_its_turn_was_given_up_is_not_lost():
    world = World(git_fleet())
    world.say("Hello")
    world.take("pm")
    seat = world.state.seats["pm"]
    world.feed(events.TurnFaded(seat.running_turn, events.HookReported(seat.launch, events.HookKind.ERROR)))
    for text in ("Late.", "Late.", "And more."):
        world.hook("pm", "answer", text)

    assert [said.text for said in world.done(SendAnswer)] == ["Late.", "And more."]


def test_a_new_provider_does_not_wait_for_a_turn_that_it_could_not_read():
    world = World(git_fleet())
    world.say("Hello")
    world.take("pm")
    world.restart(with_seat(git_fleet(), "pm", provider="codex", fingerprint="other"))

    assert (world.notices(), world.state.seats["pm"].idle) == ([Notice.SEAT_STOPPED], True)
