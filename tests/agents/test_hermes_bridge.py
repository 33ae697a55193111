"""The plugin inside the real Hermes."""

import json
import re
from pathlib import Path

from tests.agents.hermes import configure, pane_shows
from tests.agents.model import Call
from tests.rig import until


def config_of(rig):
    return Path(rig.env["HOME"], ".hermes", "config.yaml")


def spooled(rig):
    """The reports that wait for a daemon that is down."""
    files = sorted(file for file in rig.home.spool.iterdir() if not file.suffix)
    parts = (file.read_text().partition("\n") for file in files)
    return [(head.split()[0], text) for head, _, text in parts]


async def type_at_the_desk(rig, seat, text):
    await rig.tmux("send-keys", "-t", f"fleet:{seat}", "-l", text)
    await pane_shows(rig, seat, text)
    await rig.tmux("send-keys", "-t", f"fleet:{seat}", "Enter")


async def test_a_person_is_asked_whatever_the_users_config_says(rig, model):
    victim = rig.folder / "build"
    victim.mkdir()
    command = f"rm -rf {victim}"

    def script(request):
        if not request.tools:
            return "APPROVE"
        return "It was refused." if request.results else Call("terminal", {"command": command})

    model.script = script
    configure(rig, model)
    config = config_of(rig)
    config.write_text(config.read_text().replace("mode: manual, timeout: 600", "mode: smart, timeout: 1"))
    config.with_name(".env").write_text("HERMES_YOLO_MODE=1\n")
    await rig.start()
    await pane_shows(rig, "pm", "\n❯")  # noqa: RUF001
    await rig.stop()
    await type_at_the_desk(rig, "pm", "clean up")
    await pane_shows(rig, "pm", "Deny")
    panel = await rig.tmux("capture-pane", "-p", "-t", "fleet:pm")
    await rig.tmux("send-keys", "-t", "fleet:pm", re.search(r"(\d)\. Deny", panel)[1])
    await until(lambda: ("answer", "It was refused.") in spooled(rig))

    assert victim.exists()
    assert int(re.search(r"\((\d+)s\)", panel)[1]) > 8 * 3600
    assert [kind for kind, _ in spooled(rig)] == ["prompt", "ask", "settled", "answer"]
    assert json.loads(spooled(rig)[1][1]) == {"text": command, "reason": "delete in root path"}
    assert "mode: smart, timeout: 1" in config.read_text()
