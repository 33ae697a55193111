import subprocess
import sys
from types import SimpleNamespace

import pytest
from ruamel.yaml import YAML

from openarms.config import SeatConfig
from openarms.errors import Problem
from openarms.runner import Runner
from openarms.seats.providers import hermes_plugin
from openarms.seats.providers.hermes import Hermes
from openarms.seats.tmux import Screen

RUNNER = Runner({})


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
    hermes_plugin.install(RUNNER, tmp_path)
    after = real.read_text()
    hermes_plugin.install(RUNNER, tmp_path)

    assert real.read_text() == after
    assert YAML().load(after)["plugins"]["enabled"] == ["other"] * ("other" in before) + ["openarms"]
    assert all(kept in after for kept in ("# mine", "# keep", "'off'") if kept in before)
    assert (tmp_path / "dotfiles.yaml.before-openarms").read_bytes().decode() == before.lstrip("\ufeff")


@pytest.mark.parametrize("text", ["plugins: {disabled: [openarms]}", "a: [", "plugins: 3", "- a list"])
def test_a_config_that_cannot_take_the_plugin_is_left_alone(tmp_path, text):
    (tmp_path / "config.yaml").write_text(text)
    with pytest.raises(Problem, match=r"config\.yaml"):
        hermes_plugin.install(RUNNER, tmp_path)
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


@pytest.mark.parametrize("env", [{}, {"OPENARMS_SEAT_KEY": "k", "OPENARMS_HERMES_PID": "1"}])
def test_the_installed_copy_needs_only_the_standard_library_and_is_inert_outside_its_seat(tmp_path, env):
    hermes_plugin.install(RUNNER, tmp_path)
    code = "import sys; sys.path.append('.'); import openarms; openarms.register(ctx=None)"
    done = subprocess.run([sys.executable, "-ISc", code], cwd=tmp_path / "plugins", env=env, check=False)

    assert done.returncode == 0


def test_a_spinner_that_wraps_and_unwraps_is_no_progress():
    def progress(*rows):
        rows = [*rows, "", " ⚕ scripted │ 0/256K │ 1m │ ⏱ 1m 2s", "─" * 80, "⚕ msg=interrupt", "─" * 80]
        pane = SimpleNamespace(cursor_y=len(rows) - 2)
        return Hermes(SeatConfig(role="pm", provider="hermes")).progress(Screen(pane, rows))

    output, thinking = "  ┊ 💻 $         pytest  2.2s", "  (⊙_⊙) synthesizing..."
    waiting = [
        "  ⏳ waiting on scripted — 60s with no output yet (provider may be slow or overl",
        "oaded, or the model is thinking; auto-reconnect at 180s)",
    ]
    reconnecting = "  ⚠ no output from provider for 180s — reconnecting..."

    assert progress(output, thinking) == progress(output, *waiting) == progress(output, reconnecting)
    assert progress(output, thinking) != progress(output, "  ┊ 💻 $         ruff  0.1s", thinking)
