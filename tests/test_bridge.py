"""openarms bridge, on a throwaway user's files, with no daemon and no Telegram settings."""

import json
import os
import tomllib
from pathlib import Path

import pytest
from typer.testing import CliRunner

from openarms.cli.main import app
from openarms.errors import Problem
from openarms.home import Home
from openarms.runner import Runner
from openarms.seats import bridging
from openarms.seats.providers import codex
from tests.machine import write

MINE = {"hooks": [{"type": "command", "command": "say done"}]}
CLAUDE = {"hooks": {"Stop": [MINE]}, "permissions": {"allow": ["Bash(ls *)"]}, "language": "한국어"}
CODEX = """\
# Mine.
model = "o9"  # The good one.

[mcp_servers.docs]
command = "docs"

# Tell me when it is over.
[[hooks.Stop]]
[[hooks.Stop.hooks]]
type = "command"
command = "say done"

[projects."/src/app"]
trust_level = "trusted"
"""
SETTINGS = {
    "antigravity": (".gemini/antigravity-cli/settings.json", '{\n\t"theme": "dark"\n}'),
    "claude": (".claude/settings.json", json.dumps(CLAUDE, indent=4, ensure_ascii=False) + "\n"),
    "codex": (".codex/config.toml", CODEX),
    "gemini": (".gemini/settings.json", '{"theme": "dark"} // Mine.\n'),
    "hermes": (".hermes/config.yaml", "# Mine.\nplugins:\n  enabled:\n  - clock\nmodel: o9\n"),
}
EDITED = [name for name in SETTINGS if name != "gemini"]
ADOPTING = '[seats.pm]\nrole = "pm"\nprovider = "Codex"\npane = "fleet:pm.0"\n'


@pytest.fixture
def user(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("OPENARMS_", "CLAUDE_", "CODEX_", "GEMINI_", "HERMES_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("OPENARMS_HOME", str(tmp_path / "Jo's home"))
    (tmp_path / "user").mkdir()
    return tmp_path / "user"


def bridge(*arguments, code=0):
    done = CliRunner().invoke(app, ["bridge", *arguments], catch_exceptions=False)
    assert done.exit_code == code, done.output
    return done.output


def state(provider):
    return next(row["state"] for row in json.loads(bridge("status", "--json")) if row["provider"] == provider)


def is_installed(provider):
    return bridging.is_installed(provider, Runner({}), Home(), os.environ)


def files(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize("provider", SETTINGS)
@pytest.mark.parametrize(("bom", "newline"), [("", "\n"), ("\ufeff", "\r\n")], ids=["unix", "windows"])
def test_install_is_idempotent_and_uninstall_restores_every_byte(user, provider, bom, newline):
    name, text = SETTINGS[provider]
    write(user, {name: bom + text.replace("\n", newline)})
    original = files(user)
    backups = {f"{name}.before-openarms": original[name]} if provider in EDITED else {}
    assert (state(provider), is_installed(provider)) == ("absent", False)

    bridge("install", provider.upper())
    installed = files(user)
    assert (state(provider), is_installed(provider)) == ("installed", True)
    assert "already installed" in bridge("install", provider)
    assert files(user) == installed

    assert "removed" in bridge("uninstall", provider)
    assert "not installed" in bridge("uninstall", provider)
    assert (files(user), state(provider)) == (original | backups, "absent")


@pytest.mark.parametrize("provider", ["antigravity", "claude", "codex", "gemini"])
def test_a_user_who_had_no_settings_is_left_with_none(user, provider):
    bridge("install", provider)
    assert state(provider) == "installed"
    bridge("uninstall", provider)
    assert files(user) == {}


@pytest.mark.parametrize("provider", EDITED)
def test_a_linked_file_keeps_its_link_its_mode_and_its_first_backup(user, provider):
    name, text = SETTINGS[provider]
    write(user, {"dotfiles/real": text})
    real, link = user / "dotfiles/real", user / name
    real.chmod(0o640)
    link.parent.mkdir(parents=True)
    link.symlink_to(real)

    bridge("install", provider)
    assert (link.is_symlink(), real.stat().st_mode & 0o777, "openarms" in real.read_text()) == (
        True,
        0o640,
        True,
    )
    real.write_text(text + "\n\n")
    bridge("install", provider)
    assert [file.read_text() for file in user.rglob("*-openarms")] == [text]


@pytest.mark.parametrize(
    ("provider", "content", "cause"),
    [
        ("claude", b'{"a": 1,}', "not valid JSON"),
        ("claude", b"[]", "does not hold an object"),
        ("claude", b'{"hooks": {"Stop": "x"}}', "hooks.Stop is not a list"),
        ("claude", b'{"disableAllHooks": true}', "disableAllHooks"),
        ("claude", "{}".encode("utf-16"), "not UTF-8"),
        ("codex", b"model = ", "not valid TOML"),
        ("codex", b'[mcp_servers.openarms]\ncommand = "mine"', "another server"),
        ("codex", b"features.hooks = false", "features.hooks"),
        ("antigravity", b'{"permissions": []}', "permissions is not a table"),
        ("hermes", b"plugins: [", "could not be understood"),
    ],
)
def test_a_file_that_will_not_do_is_named_and_nothing_of_that_cli_is_written(user, provider, content, cause):
    name = SETTINGS[provider][0]
    write(user, {name: ""})
    (user / name).write_bytes(content)
    said = bridge("install", provider, "gemini", code=1)
    assert str(user / name) in said
    assert cause in said
    assert {n: c for n, c in files(user).items() if "extensions" not in n} == {name: content}
    assert (is_installed(provider), is_installed("gemini")) == (False, True)


def test_status_names_a_file_that_it_cannot_read_and_goes_on(user):
    write(user, {".claude/settings.json": "{"})
    lines = bridge("status", code=1).splitlines()
    assert lines[1].startswith(f"claude: {user}/.claude/settings.json is not valid JSON")
    assert lines[2] == "codex: not installed"


@pytest.mark.parametrize("provider", SETTINGS)
def test_a_bridge_to_another_home_is_told_apart_and_replaced(user, provider, monkeypatch):
    bridge("install", provider)
    monkeypatch.setenv("OPENARMS_HOME", str(user.parent / "second"))
    assert (state(provider), is_installed(provider)) == ("other_home", False)
    bridge("install", provider)
    assert state(provider) == "installed"
    assert not [
        name for name, content in files(user).items() if b"s home/" in content and "before" not in name
    ]


def test_the_configuration_gives_the_providers_their_folders_and_the_wait(user):
    with pytest.raises(Problem, match=r"No seat .* adopts a pane"):
        bridge("install")
    write(Home().root, {"config.toml": f'{ADOPTING}env.CODEX_HOME = "{user}/work"\n'})
    bridge("install")
    assert list(files(user)) == ["work/config.toml"]

    Home().config.write_text(f"times.approval = 60\n{Home().config.read_text()}")
    assert state("codex") == "outdated"
    bridge("install")
    [group] = tomllib.loads((user / "work/config.toml").read_text())["hooks"]["PermissionRequest"]
    assert (group["hooks"][0]["timeout"], state("codex")) == (180, "installed")


@pytest.mark.parametrize(
    ("provider", "variable"),
    [("claude", "CLAUDE_CONFIG_DIR"), ("gemini", "GEMINI_CLI_HOME"), ("hermes", "HERMES_HOME")],
)
def test_a_clis_own_variable_moves_its_bridge(user, provider, variable, monkeypatch):
    monkeypatch.setenv(variable, str(user / "moved"))
    bridge("install", provider)
    assert {Path(name).parts[0] for name in files(user)} == {"moved"}


def test_wrong_usage_says_what_is_needed(user):
    assert "antigravity, claude" in bridge("install", "claude", "custom", code=2)
    assert "name the providers" in bridge("uninstall", code=2)
    assert files(user) == {}


def test_a_hook_that_the_user_put_in_our_group_stays(user):
    bridge("install", "claude")
    file = user / ".claude/settings.json"
    settings = json.loads(file.read_text())
    settings["hooks"]["Stop"][0]["hooks"] += MINE["hooks"]
    file.write_text(json.dumps(settings))
    bridge("uninstall", "claude")
    assert json.loads(file.read_text()) == {"hooks": {"Stop": [MINE]}}


def test_codex_goes_on_trusting_the_hooks_before_ours_and_after(user):
    file = user / ".codex/config.toml"

    def trusted(index, digest):
        return f'[hooks.state."{file}:stop:{index}:0"]\ntrusted_hash = "{digest}"\n'

    later = '# Added later.\n[[hooks.Stop]]\nhooks = [{type = "command", command = "later"}]\n'
    write(user, {".codex/config.toml": CODEX + trusted(0, "first")})
    bridge("install", "codex")
    hooks = tomllib.loads(file.read_text())["hooks"]
    key, trust = codex.trust(str(file), "Stop", 1, hooks["Stop"][1])
    assert (hooks["Stop"][0], hooks["state"][key], len(hooks["state"])) == (MINE, trust, 4)

    file.write_text(file.read_text() + later + trusted(2, "later"))
    assert state("codex") == "installed"
    write(Home().root, {"config.toml": f"times.approval = 60\n{ADOPTING}"})
    bridge("install")
    bridge("uninstall", "codex")
    expected = CODEX + trusted(0, "first") + later + trusted(1, "later")
    assert tomllib.loads(file.read_text()) == tomllib.loads(expected)
    assert "# Added later.\n[[hooks.Stop]]" in file.read_text()


def test_codex_hooks_go_where_the_user_keeps_theirs(user):
    write(user, {".codex/hooks.json": json.dumps({"hooks": {"Stop": [MINE]}})})
    bridge("install", "codex")
    hooks = tomllib.loads((user / ".codex/config.toml").read_text())["hooks"]
    assert (list(hooks), state("codex")) == (["state"], "installed")
    assert f"{user}/.codex/hooks.json:stop:1:0" in hooks["state"]
    bridge("uninstall", "codex")
    assert json.loads((user / ".codex/hooks.json").read_text()) == {"hooks": {"Stop": [MINE]}}


@pytest.mark.parametrize(
    "text",
    [
        'mcp_servers = {docs = {command = "docs"}}\nhooks = {Stop = [{hooks = []}]}\nmodel = "o9"\n',
        'mcp_servers.docs.command = "docs"\nhooks.Stop = [{hooks = []}]\nmodel = "o9"\n',
        '[hooks]\nStop = [\n  {hooks = []},  # Mine.\n]\n[mcp_servers]\ndocs.command = "docs"',
        "[mcp_servers.a]\n[[hooks.Stop]]\nhooks = []\n[tui]\n[mcp_servers.b]\n[[hooks.Stop]]\na = 1\n",
        'notes = """\n[hooks]\n"""\n[tui]\nkeys = [\n[1],\n]\n',
    ],
    ids=["inline", "dotted", "array", "scattered", "brackets"],
)
def test_codex_takes_each_way_of_writing_a_table(user, text):
    write(user, {".codex/config.toml": text})
    bridge("install", "codex")
    assert state("codex") == "installed"
    bridge("uninstall", "codex")
    assert tomllib.loads((user / ".codex/config.toml").read_text()) == tomllib.loads(text)
