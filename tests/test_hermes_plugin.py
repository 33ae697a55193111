import json
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from ruamel.yaml import YAML

from openarms.config import SeatConfig
from openarms.errors import Problem
from openarms.runner import Runner
from openarms.seats.providers import hermes_plugin
from openarms.seats.providers.hermes import Hermes
from openarms.seats.providers.hermes_plugin import Status
from openarms.seats.tmux import Screen

RUNNER = Runner({})
HOME = Path("/nowhere/openarms")
HEADER = "[OpenArms | topic: Invoices | from: You | turn: k3v6qfzt2mxw1]"
# Stands in for a Hermes that has only some hooks. Scripts that follow it call them through `fire`.
HOST = """
import json, sys
sys.path.append(".")
sys.argv = ["hermes", *json.loads(sys.argv[1])]
import openarms
from openarms.host import HOOKS
from openarms.relay import client

client.describe_seat = lambda patience: {"instructions": "", "tools": []}
VALID_HOOKS, hooks = set(HOOKS), {}

class Context:
    def register_hook(self, name, callback):
        hooks.setdefault(name, []).append(callback)

def fire(name, **facts):
    return [result for callback in hooks.get(name, ()) if (result := callback(**facts))]

def turn(id, prompt, answer, platform="cli"):
    fire("pre_llm_call", turn_id=id, user_message=prompt, platform=platform)
    fire("post_llm_call", turn_id=id, assistant_response=answer, platform=platform)
"""


@pytest.mark.parametrize(
    "before",
    [
        "# mine\nmode: 'off'\nplugins:\n  enabled:\n    - other  # keep\n",
        "\ufeff# mine\r\nmode: 'off'\r\nplugins: {enabled: [other]}\r\n",
        "# mine\nmode: 'off'\nplugins:\n",
        "# mine\n",
    ],
)
def test_enabling_keeps_the_users_config_and_happens_once(tmp_path, before):
    real = tmp_path / "dotfiles.yaml"
    real.write_bytes(before.encode())
    (tmp_path / "config.yaml").symlink_to(real)
    hermes_plugin.install(RUNNER, tmp_path, HOME)
    after = real.read_text()
    hermes_plugin.install(RUNNER, tmp_path, HOME)

    assert real.read_text() == after
    assert YAML().load(after)["plugins"]["enabled"] == ["openarms"] + ["other"] * ("other" in before)
    assert all(kept in after for kept in ("# mine", "# keep", "'off'") if kept in before)
    assert (tmp_path / "dotfiles.yaml.before-openarms").read_bytes().decode() == before.lstrip("\ufeff")


@pytest.mark.parametrize(
    "text", ["plugins: {disabled: [openarms]}", "a: [", "plugins: 3", "plugins: {enabled: x}", "- a list"]
)
def test_a_config_that_cannot_take_the_plugin_is_left_alone(tmp_path, text):
    (tmp_path / "config.yaml").write_text(text)
    with pytest.raises(Problem, match=r"config\.yaml"):
        hermes_plugin.install(RUNNER, tmp_path, HOME)
    assert (tmp_path / "config.yaml").read_text() == text


def test_the_plugin_goes_to_the_profile_that_hermes_will_use(tmp_path):
    root = tmp_path / ".hermes"
    for profile in ("work", "play"):
        (root / "profiles" / profile).mkdir(parents=True)

    def home(*options, **variables):
        return hermes_plugin.home_of(RUNNER, ["hermes", *options], {"HOME": str(tmp_path), **variables})

    assert home() == root
    (root / "active_profile").write_text("work\n")
    assert home() == home(HERMES_HOME=str(root)) == root / "profiles/work"
    assert home("--profile=play") == home(HERMES_HOME=str(root / "profiles/play")) == root / "profiles/play"
    assert home("-p", "default") == root
    with pytest.raises(Problem, match="no profile"):
        home("-p", "missing")


@pytest.mark.parametrize(
    "before",
    [
        "plugins:\n  enabled:\n    - other  # keep\n\n# Models\nmodel:\n  tags:\n    - a\n",
        "plugins:\n  enabled:\n  - other\n# Models\nprompt: |\n  Rules:\n      - be brief\n",
        "plugins:\n    enabled:\n        - other\n",
        "plugins: {enabled: [other]}\n# Models\nmodel: x\n",
    ],
)
def test_uninstalling_gives_the_config_back_as_it_was(tmp_path, before):
    config = tmp_path / "config.yaml"
    config.write_text(before)
    hermes_plugin.install(RUNNER, tmp_path, HOME)
    enabled = config.read_text()
    for _ in range(2):
        hermes_plugin.uninstall(RUNNER, tmp_path)

    assert config.read_text() == before != enabled
    assert (tmp_path / "config.yaml.with-openarms").read_text() == enabled
    assert list((tmp_path / "plugins").iterdir()) == []


@pytest.mark.parametrize(
    "plugins", ["plugins:\n", "plugins:\n  enabled:\n", "plugins:\n  enabled:\n  - openarms\n"]
)
def test_the_comments_below_the_plugins_outlast_installing_and_uninstalling(tmp_path, plugins):
    config = tmp_path / "config.yaml"
    config.write_text(f"{plugins}\n# Models\nmodel: x\n")
    hermes_plugin.install(RUNNER, tmp_path, HOME)
    assert hermes_plugin.status(RUNNER, tmp_path).enabled
    hermes_plugin.uninstall(RUNNER, tmp_path)

    assert YAML().load(config.read_text()) == {"plugins": {"enabled": None}, "model": "x"}
    assert "# Models" in config.read_text()


def test_the_status_follows_the_files_and_the_config(tmp_path):
    assert hermes_plugin.status(RUNNER, tmp_path) == Status(installed=False, enabled=False, up_to_date=False)
    hermes_plugin.install(RUNNER, tmp_path, HOME)
    assert hermes_plugin.status(RUNNER, tmp_path) == Status(installed=True, enabled=True, up_to_date=True)
    (tmp_path / "plugins/openarms/relay/hook.py").write_text("")
    (tmp_path / "config.yaml").write_text("plugins: {enabled: [openarms], disabled: [openarms]}")
    assert hermes_plugin.status(RUNNER, tmp_path) == Status(installed=True, enabled=False, up_to_date=False)


def spooled(folder):
    """The reports that wait for a daemon that is down, as kinds and texts."""
    parts = (file.read_text().partition("\n") for file in sorted(folder.iterdir()) if not file.suffix)
    return [(head.split()[0], text) for head, _, text in parts]


@pytest.fixture
def plugin(tmp_path):
    """Runs the installed copy on the standard library alone. Returns the process and what it reported."""
    home = tmp_path / "home"
    (home / "state" / "spool").mkdir(parents=True)
    hermes_plugin.install(RUNNER, tmp_path, home)

    def plugin(script, *, lacking=(), arguments=(), **variables):
        code = f"{HOST}\nVALID_HOOKS -= {set(lacking)}\nopenarms.register(Context())\n{script}"
        done = subprocess.run(
            [sys.executable, "-ISc", code, json.dumps(arguments)],
            cwd=tmp_path / "plugins",
            env={"HOME": str(tmp_path), "OPENARMS_SEAT_KEY": "k"} | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        assert "Traceback" not in done.stderr, done.stderr
        return done, spooled(home / "state" / "spool")

    return plugin


@pytest.mark.parametrize(
    "how",
    [
        {"OPENARMS_SEAT_KEY": ""},
        {"OPENARMS_HERMES_PID": "1"},
        {"arguments": ["gateway", "run"]},
        {"arguments": ["--accept-hooks", "gateway", "run"]},
        {"arguments": ["cron", "tick"]},
        {"arguments": ["-z", "hello"]},
        {"arguments": ["chat", "--query=hello"]},
    ],
)
def test_nothing_is_reported_or_changed_outside_a_seat(plugin, how):
    script = f"""
turn("1", "hello", "hi")
fire("pre_approval_request", command="rm -rf build", surface="cli")
fire("post_approval_response", surface="cli")
print(fire("transform_llm_output", response_text="{HEADER}\\nhi", platform="cli"))
"""
    done, reports = plugin(script, lacking=["on_session_end"], **how)

    assert (done.stdout, reports) == ("[]\n", [])


def test_a_missing_hook_is_reported_and_the_rest_works(plugin):
    script = """
turn("1", "look around", "hidden", platform="subagent")
fire("pre_approval_request", command="rm -rf build", surface="cli")
turn("2", "hello", "hi")
"""
    _, reports = plugin(script, lacking=["post_approval_response"])

    assert reports[1:] == [("ready", ""), ("prompt", "hello"), ("answer", "hi")]
    assert reports[0][0] == "warning"
    assert "has no post_approval_response hook" in reports[0][1]


def test_a_hidden_review_is_not_reported_and_a_model_error_ends_its_turn(plugin):
    script = """
import threading

def fail():
    fire("pre_llm_call", turn_id="2", user_message="hello", platform="cli")
    review = threading.Thread(target=turn, args=("3", "review your memory", "hidden"), name="bg-review")
    review.start()
    review.join()
    fire("api_request_error", turn_id="2", error={"message": "no such model"})

failing = threading.Thread(target=fail)
failing.start()
failing.join()
for thread in set(threading.enumerate()) - {threading.current_thread()}:
    thread.join()
"""

    assert plugin(script)[1][1:] == [("prompt", "hello"), ("error", "Its model failed: no such model")]


def test_the_manifest_lists_the_hooks_that_are_registered(plugin, tmp_path):
    done, _ = plugin("print(*hooks)", OPENARMS_APPROVAL_SECONDS="5")
    manifest = YAML().load(tmp_path / "plugins/openarms/plugin.yaml")

    assert sorted(done.stdout.split()) == sorted(manifest["provides_hooks"])


def test_a_hermes_that_cannot_be_made_to_ask_runs_only_our_tools(plugin):
    script = """
for tool in ("terminal", "openarms_report", "execute_code"):
    print([result["action"] for result in fire("pre_tool_call", tool_name=tool)])
"""
    done, reports = plugin(script, OPENARMS_APPROVAL_SECONDS="5")

    assert done.stdout.split() == ["['block']", "[]", "['block']"]
    assert ["its own tools are blocked" in text for kind, text in reports if kind == "warning"] == [True]


def test_a_hermes_that_cannot_even_block_a_tool_does_not_start(plugin):
    done, reports = plugin("", lacking=["pre_tool_call"], OPENARMS_APPROVAL_SECONDS="5")

    assert (done.returncode, [kind for kind, _ in reports]) == (1, ["warning"])


DISPATCH = """
import socket, threading
from types import SimpleNamespace as N
from openarms.relay import paths

def serve(server):
    for reply in REPLIES:
        connection, _ = server.accept()
        with connection:
            connection.makefile().readline()
            if reply == "hang":
                threading.Event().wait()
            connection.sendall(reply.encode())

if REPLIES:
    server = socket.create_server(paths.address(paths.socket(paths.home())), family=socket.AF_UNIX)
    threading.Thread(target=serve, args=(server,), daemon=True).start()
openarms.gateway.PATIENCE_SECONDS = 1.5
message = N(to_json=lambda: '{"text": "hi"}', get_bot=lambda: N(username="bot"))
event = N(source=N(platform=N(value="telegram")), raw_message=message, platform_update_id=1, text="hi")
print(*(fire("pre_gateway_dispatch", event=given)[0]["action"] for given in (event, None)))
"""
TAKEN = '{"ok": true, "payload": {"taken": true}}\n'


@pytest.mark.parametrize(
    ("replies", "action"),
    [
        ([TAKEN], "skip"),
        (["", TAKEN], "skip"),
        ([TAKEN.replace("true}", "false}")], "allow"),
        (['{"ok": false, "error": "There is no such method."}\n', TAKEN], "allow"),
        (["hang"], "allow"),
        ([], "allow"),
    ],
)
def test_the_gateway_skips_only_on_the_daemons_word_and_asks_again_after_a_lost_reply(
    plugin, replies, action
):
    done, _ = plugin(f"REPLIES = {replies}{DISPATCH}", arguments=["gateway", "run"])

    assert done.stdout.split() == [action, "allow"]


@pytest.fixture(scope="module")
def texts():
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[1] / "bridges/hermes/texts.py")))


@pytest.mark.parametrize(
    ("message", "typed"),
    [
        ("[urgent] fix it", "[urgent] fix it"),
        (
            [{"type": "text", "text": "What is this?"}, {"type": "image_url", "image_url": {}}],
            "What is this?",
        ),
        ("see @file:a.txt\n\n--- Attached Context ---\n\nprivate", "see @file:a.txt"),
        ("[ASYNC DELEGATION COMPLETE — d1]\nIt is done.", ""),
        ("[IMPORTANT: Background process p1 exited]", ""),
        ("[Continuing toward your standing goal]\nGoal: x", ""),
    ],
)
def test_only_what_a_person_typed_is_a_prompts_text(texts, message, typed):
    assert texts.typed(message) == typed


@pytest.mark.parametrize(
    "answer",
    [
        f"{HEADER}\nFixed.",
        f"\n**{HEADER}**\n\n[OpenArms | topic: Invoices]\n\nFixed.",
        f"{HEADER} Fixed.",
        f"Fixed.\n\n{HEADER}\n",
        "[ASYNC DELEGATION COMPLETE — d1]\nFixed.",
    ],
)
def test_an_echoed_label_is_stripped(texts, answer):
    assert texts.without_labels(answer, f"{HEADER}\nFix it") == "Fixed."


@pytest.mark.parametrize(
    "answer",
    [
        f"Each turn starts with {HEADER}, which names the topic.",
        f"```\n{HEADER}\n```",
        f"    {HEADER}\n    is indented code",
        f"It began with:\n{HEADER}",
        "[OpenArms | topic: ... | turn: ...] is the form of a header.",
        "[OpenArms](https://example.org)\nis a link.",
        HEADER,
    ],
)
def test_a_label_that_is_spoken_of_stays(texts, answer):
    assert texts.without_labels(answer, f"{HEADER}\nExplain it") == answer


def test_a_spinner_that_wraps_and_unwraps_is_no_progress():
    def progress(*rows):
        rows = [*rows, "", " ⚕ scripted │ 0/256K │ 1m │ ⏱ 1m 2s", "─" * 80, "⚕ msg=interrupt", "─" * 80]
        pane = SimpleNamespace(cursor_y=len(rows) - 2)
        return Hermes(SeatConfig(role="pm", provider="hermes")).progress(Screen(pane, rows, rows, ""))

    output, thinking = "  ┊ 💻 $         pytest  2.2s", "  (⊙_⊙) synthesizing..."
    waiting = [
        "  ⏳ waiting on scripted — 60s with no output yet (provider may be slow or overl",
        "oaded, or the model is thinking; auto-reconnect at 180s)",
    ]
    reconnecting = "  ⚠ no output from provider for 180s — reconnecting..."

    assert progress(output, thinking) == progress(output, *waiting) == progress(output, reconnecting)
    assert progress(output, thinking) != progress(output, "  ┊ 💻 $         ruff  0.1s", thinking)
