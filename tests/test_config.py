from pathlib import Path

import pytest

from openarms import config
from openarms.errors import Problem
from openarms.home import Home
from openarms.seats import providers

EXAMPLES = Path(__file__).parents[1] / "config"
TOKEN = "123:secret-token"
ENV = {"OPENARMS_TELEGRAM_BOT_TOKEN": TOKEN, "OPENARMS_TELEGRAM_CHAT_ID": "-100"}
PM = '[seats.pm]\nrole = "pm"\nprovider = "hermes"\n'
WORKER = '[seats.w]\nrole = "worker"\nprovider = "custom"\ncommand = ["a"]\n'


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "code" / "app").mkdir(parents=True)
    home = Home(tmp_path / "home")
    home.create()

    def load(text, saved="", env=ENV):
        home.config.write_bytes(text if isinstance(text, bytes) else text.encode())
        home.telegram_env.write_bytes(saved.encode())
        loaded = config.load(home, env)
        providers.for_seats(loaded)
        return loaded

    return load


def test_the_examples_load(load, tmp_path):
    loaded = load((EXAMPLES / "config.toml").read_text(), (EXAMPLES / "telegram.env").read_text(), env={})

    assert loaded.file.folder_of(loaded.file.seats["builder"]) == tmp_path / "code" / "app"
    assert loaded.settings.telegram_writes_per_minute == 20
    assert len(loaded.settings.telegram_owner_ids) == 1


def test_files_work_as_people_save_and_type_them(load):
    text = '\ufefflanguage = "KO"\r\n[seats.pm]\r\n'
    text += 'role = " PM "\r\nprovider = "Custom"\r\ncommand = "a \'b c\'"\r\n'
    saved = (
        f'\ufeffexport OPENARMS_TELEGRAM_BOT_TOKEN = "{TOKEN}" \r\n'
        "openarms_telegram_chat_id=-100 # the forum\r\nOPENARMS_TELEGRAM_OWNER_IDS=' 1, 2,'\r\n"
    )
    loaded = load(text, saved, env={})

    assert (loaded.file.language, loaded.file.seats["pm"].command) == ("ko", ["a", "b c"])
    settings = loaded.settings
    assert (settings.telegram_bot_token, settings.telegram_chat_id) == (TOKEN, -100)
    assert settings.telegram_owner_ids == {1, 2}


def test_times_zones_and_choices_work_as_people_type_them(load):
    text = 'timezone = " america/new york"\ndigest = "8:30 AM"\non_limit = "Handover"\n'
    text += PM + 'interrupt_key = "Ctrl + C"\n'
    text += '[projects.app]\npath = "~"\nmerge = "AUTO"\nprotect = "golden"\ncheck_wrapper = "box \'a b\'"\n'
    file = load(text).file

    assert (file.timezone, str(file.digest), file.on_limit) == ("America/New_York", "08:30:00", "handover")
    app = file.projects["app"]
    assert (app.merge, app.protect, app.check_wrapper) == ("auto", ["golden"], ["box", "a b"])
    assert file.seats["pm"].interrupt_key == "ctrl-c"


def test_the_environment_wins_over_the_file(load):
    assert load(PM, "OPENARMS_TELEGRAM_CHAT_ID=-5").settings.telegram_chat_id == -100


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[seats.pm", "is not valid TOML"),
        (PM.encode("utf-16"), "is not UTF-8"),
        ("", 'exactly one seat must have role = "pm", and 0 do'),
        (PM + 'comand = ["a"]', "seats.pm: “comand” is not known. Did you mean “command”"),
        (PM + "[times]\nchek = 1", "Did you mean “check”"),
        (PM + "[times]\ncheck = -1", "times.check"),
        (PM + 'cwd = "~/nowhere"', "nowhere is not a folder"),
        (PM + 'busy_pattern = "("', "seats.pm.busy_pattern"),
        (
            PM.replace("hermes", "clod"),
            "“clod” is not one of antigravity, claude, codex, custom, gemini, hermes",
        ),
        (PM.replace("hermes", "custom"), "seats.pm.command: it is missing"),
        (PM.replace("seats.pm", 'seats."a;b"'), "a name is"),
        ('timezone = "Asia/Seul"\n' + PM, "such as “Asia/Seoul”"),
        ('timezone = "KST"\n' + PM, "such as “Asia/Seoul”"),
        ("digest = 830\n" + PM, "digest: it is a time of day"),
        ("max_rounds = 0\n" + PM, "max_rounds"),
        (PM + 'pane = "a:b"\ncommand = "hermes"', "“pane” adopts a running agent"),
        (PM + WORKER, "a worker needs “project” or “cwd”"),
        (PM + WORKER + 'project = "app"', "there is no project “app”"),
        (PM + '[projects.app]\npath = "~"\nchecks = { tests = " " }', "projects.app.checks.tests"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(load, text, complaint):
    with pytest.raises(Problem, match=r"config\.toml") as problem:
        load(text)
    assert complaint in str(problem.value)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("BOT_TOKEN", ""),
        ("BOT_TOKEN", "secret without a colon"),
        ("CHAT_ID", "@forum"),
        ("OWNER_IDS", "1,@me"),
        ("OWNER_IDS", "1,1087968824"),
        ("API_URL", "localhost:8081"),
        ("WRITES_PER_MINUTE", "-1"),
    ],
)
def test_a_bad_variable_is_named_and_its_value_is_not_shown(load, name, value):
    with pytest.raises(Problem, match=f"OPENARMS_TELEGRAM_{name}") as problem:
        load(PM, env=ENV | {f"OPENARMS_TELEGRAM_{name}": value})
    assert "secret" not in str(problem.value).partition("\n")[2]
