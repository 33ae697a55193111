import json
import re
import shlex
import sys
from pathlib import Path

from openarms.core.fleet import Role
from openarms.core.instructions import INSTRUCTIONS
from openarms.sandbox import sample
from openarms.tools import registry
from tests.agents.hermes import body, configure, hang, newest, pane_shows, take
from tests.agents.model import Call, Error
from tests.machine import run, until

REQUEST = "청구서 합계가 1센트씩 틀려요.\n\n- 테스트가 하나 실패합니다\n- 고쳐서 알려 주세요 🙏"


def manage(request):
    """A PM that tries to accept whatever comes back, and sends it back when that is refused."""
    card = re.match(r"Card (\d+)", body(request))
    if not card:
        if not request.results:
            return Call("openarms_delegate", {"title": "청구서 반올림", "instructions": body(request)})
        return "워커에게 맡겼습니다."
    if not request.results:
        return Call("openarms_review", {"card": int(card[1]), "verdict": "accept", "reason": "보고를 받음"})
    if "is Done" in request.results[-1]:
        return "고쳤습니다.\n테스트도 통과합니다."
    if "cannot be accepted" in request.results[-1]:
        return Call(
            "openarms_review", {"card": card[1], "verdict": "rework", "reason": "테스트가 실패합니다"}
        )
    return "테스트가 실패해서 돌려보냈습니다."


async def test_hermes_as_pm_delegates_sends_back_and_accepts(rig, model):
    model.script = manage
    rig.check(tests="grep -q right total.txt")
    builder = rig.add("builder")
    topic = rig.forum.create_topic("청구서")
    rig.forum.say(REQUEST, topic)
    await rig.start()
    for total in ("wrong", "right"):
        await take(builder, "Card: 청구서 반올림")
        builder.write({"total.txt": total})
        await builder.hook("answer", "Edited total.txt.")
    await rig.hears("고쳤습니다", topic)
    text = await rig.shows("Done", "Checked: tests passed (failed before).")
    await rig.settled()

    assert rig.said(topic) == [
        "워커에게 맡겼습니다.",
        "테스트가 실패해서 돌려보냈습니다.",
        "고쳤습니다.\n테스트도 통과합니다.",
    ]
    assert text.startswith("청구서 반올림\nbuilder · round 2")
    assert "테스트가 실패합니다" in builder.turns[1]
    first = model.requests[0]
    assert body(first) == REQUEST
    assert first.turn.startswith("[OpenArms | topic: 청구서 | from: You | turn: ")
    assert INSTRUCTIONS["pm"].strip() in first.system
    ours = {name for name in first.tools if name.startswith("openarms_")}
    assert ours == {tool.name for tool in registry.for_role(Role.PM)}
    assert "# A comment that has to survive." in Path(rig.env["HOME"], ".hermes", "config.yaml").read_text()


async def test_quick_turns_arrive_whole_across_a_crash_and_hidden_reviews_stay_hidden(rig, model):
    def echo(request):
        return f"got {body(request)[:12]}" if request.turn.startswith("[OpenArms") else "A hidden review."

    model.script = echo
    # Hermes reviews its memory in the background every tenth turn.
    texts = [f"{start}{number:02} " + "한글 줄\n" * 390 + "끝" for number, start in enumerate("-/!@" * 3)]
    for text in texts:
        rig.forum.say(text)
    await rig.start()
    await rig.hears("got @03")
    await rig.kill()
    await rig.start()
    await rig.tmux("resize-window", "-t", "fleet:pm", "-x", "50", "-y", "20")
    await rig.settled()
    await until(lambda: any(not request.turn.startswith("[OpenArms") for request in model.requests))
    rig.forum.say("last")
    await rig.settled()

    turns = [body(request) for request in model.requests if request.turn.startswith("[OpenArms")]
    assert turns == [*texts, "last"]
    assert list(dict.fromkeys(rig.said())) == [f"got {text[:12]}".strip() for text in [*texts, "last"]]


async def test_a_model_error_and_a_cancel_end_the_run_and_leave_hermes_running(rig, model):
    async def script(request):
        if newest(request) == "hang":
            await hang()
        return Error(400, "no such model") if newest(request) == "fail" else "fine"

    model.script = script
    rig.config["times"]["wind_down"] = 600
    await rig.start()
    rig.forum.say("fail")
    assert "no such model" in await rig.hears("pm could not answer. Its model failed")
    rig.forum.say("hang")
    await until(lambda: newest(model.requests[-1]) == "hang")
    await rig.call("run.cancel", run_id=(await rig.seat("pm"))["run_id"])
    rig.forum.say("go on")
    await rig.hears("fine")

    assert len(rig.said()) == 2
    assert "SeatLost" not in [event["event"] for event in await rig.events("system")]


async def test_a_message_never_answers_an_approval_panel_or_joins_a_draft(rig, model):
    victim = rig.folder / "build"
    victim.mkdir()

    def script(request):
        if request.turn == "clean up" and not request.results:
            return Call("terminal", {"command": f"rm -rf {victim}"})
        return f"about: {body(request) or request.turn}"

    model.script = script
    rig.config["times"]["wait_notice"] = 2
    await rig.start()
    await pane_shows(rig, "pm", "\n❯")  # noqa: RUF001
    await rig.tmux("send-keys", "-t", "fleet:pm", "clean up")
    await pane_shows(rig, "pm", "clean up")
    rig.forum.say("no, do not run that")
    await rig.hears("the prompt of pm is not free")
    await rig.tmux("send-keys", "-t", "fleet:pm", "Enter")
    await pane_shows(rig, "pm", "Deny")
    await rig.hears("has a question open")
    deny = re.search(r"(\d)\. Deny", await rig.tmux("capture-pane", "-p", "-t", "fleet:pm"))[1]
    await rig.tmux("send-keys", "-t", "fleet:pm", deny)
    await rig.settled()

    assert victim.exists()
    assert [text for text in rig.said() if text.startswith("about")] == ["about: no, do not run that"]


async def test_text_that_hermes_would_expand_reaches_the_model_unchanged(rig, model):
    def script(request):
        if file := re.search(r"in the file (.+) and act", request.turn):
            return "read it" if request.results else Call("read_file", {"path": file[1]})
        return "pasted"

    model.script = script
    private = Path(rig.env["HOME"], "private.txt")
    private.write_text("CANARY")
    texts = ["see @file:private.txt", "rename the  @diff decorator", f"[Pasted text #1: 1 lines → {private}]"]
    for text in [*texts, "mail me@file.example about @someone"]:
        rig.forum.say(text)
    await rig.start()
    await rig.settled()

    assert rig.said() == ["read it", "read it", "read it", "pasted"]
    read = [json.loads(request.results[0])["content"] for request in model.requests if request.results]
    assert all(content.endswith(text) for content, text in zip(read, texts, strict=True))
    assert "CANARY" not in str([request.body for request in model.requests])


async def test_answers_go_on_arriving_when_compression_starts_a_new_session(rig, model):
    def script(request):
        filler = " ".join(f"w{word}x{len(model.requests)}" for word in range(4500))
        return f"about {body(request)[-9:]}\n{filler}" if request.tools else "A summary."

    model.script = script
    compression = "compression: {in_place: false, protect_last_n: 2, protect_first_n: 0, threshold: 0.5}"
    configure(rig, model, compression, context_length=64000)
    await rig.start()
    for number in range(8):
        rig.forum.say(f"message {number}")
        await rig.hears(f"about message {number}")

    assert any(not request.tools for request in model.requests)


async def test_the_demo_takes_hermes_in_both_seats(rig, model, hermes_program):
    def script(request):
        if "openarms_report" not in request.tools:
            return manage(request)
        if not request.turn.startswith("[OpenArms"):
            return "Nothing more."  # Hermes asks by itself for an edit to be verified.
        code = sample.FIXED if "sent the work back" in request.turn else sample.HALF_FIXED
        steps = [
            Call("write_file", {"path": "invoices.py", "content": code}),
            Call("openarms_report", {"summary": "Edited invoices.py."}),
            "Reported.",
        ]
        return steps[len(request.results)]

    model.script = script
    choice = f"hermes:{shlex.quote(hermes_program)}"
    demo = await run(
        sys.executable, "-m", "openarms", "demo", "--once", "--pm", choice, "--worker", choice, env=rig.env
    )

    assert demo.returncode == 0, demo.stdout + demo.stderr
    assert (
        "Done (1)\n  1. 청구서 반올림\n     worker-1 · round 2\n     Says: Edited invoices.py." in demo.stdout
    )
