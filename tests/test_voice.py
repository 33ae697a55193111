import socket
import subprocess
import sys

import pytest
from aiohttp import web

from openarms.errors import Problem
from openarms.telegram import voice
from openarms.telegram.voice import transcribe
from tests.transcriber import MAX_BYTES, VOICE_NOTE, refusal, serve_transcriber


@pytest.fixture
async def service(monkeypatch):
    async with serve_transcriber() as service:
        # Even a broken default must not take a test off this machine.
        monkeypatch.setattr(voice, "DEFAULT_URL", f"{service.url}/default")
        yield service


@pytest.fixture
def note(tmp_path):
    file = tmp_path / "file_7.oga"
    file.write_bytes(VOICE_NOTE)
    return file


@pytest.fixture
def dead_address():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unheard.getsockname()[1]}"


def variables(service, **others):
    return {"OPENAI_API_KEY": service.key, "OPENAI_BASE_URL": service.url, **others}


async def problem(service, note, **others):
    with pytest.raises(Problem) as caught:
        await transcribe(note, variables=variables(service, **others))
    assert caught.value.__cause__ is None
    return str(caught.value)


@pytest.mark.parametrize("audio", [VOICE_NOTE, b"ID3\x04", b"\0\0\0\nftypM4A ", b"\0\0\0 ftypisom"])
async def test_a_note_is_sent_under_the_ending_that_its_content_has(service, note, audio):
    note.write_bytes(audio)
    service.text = " 빌드를 확인해 줘\n"
    assert await transcribe(note, variables=variables(service)) == "빌드를 확인해 줘"
    assert service.files == [audio]


async def test_a_local_server_gets_nothing_from_the_environment(service, note, dead_address, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "ambient")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Secret: ambient")
    for name in ("OPENAI_BASE_URL", "http_proxy", "all_proxy"):
        monkeypatch.setenv(name, dead_address)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    service.key, service.models = "", {"small"}
    given = {"OPENAI_BASE_URL": service.url, "OPENARMS_TRANSCRIBE_MODEL": "small"}
    assert await transcribe(note, variables=given) == service.text
    assert "authorization" not in service.headers[0]
    assert "ambient" not in str(service.headers)


async def test_with_no_key_and_no_server_nothing_is_sent(service, note, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", service.key)
    with pytest.raises(Problem, match="Set OPENAI_API_KEY"):
        await transcribe(note, variables={})


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("OPENAI_API_KEY", "sk-wrong", "refused the key in OPENAI_API_KEY"),
        ("OPENAI_API_KEY", "", "needs the key in OPENAI_API_KEY"),
        ("OPENAI_API_KEY", "sk-wrong\nkey", "a character that no key has"),
        ("OPENARMS_TRANSCRIBE_MODEL", "gone", "Set OPENARMS_TRANSCRIBE_MODEL"),
        ("OPENAI_BASE_URL", "no scheme", "not a usable address"),
        ("OPENAI_BASE_URL", "http://127.0.0.1:port/v1", "not a usable address"),
    ],
)
async def test_a_wrong_setting_is_named(service, note, name, value, cause):
    said = await problem(service, note, **{name: value})
    assert cause in said
    assert "sk-" not in said


@pytest.mark.parametrize(
    ("length", "cause", "requests"),
    [(0, "Nothing was heard", 0), (MAX_BYTES, "too large", 1), (MAX_BYTES + 1, "too large", 0)],
)
async def test_a_recording_of_the_wrong_size(service, note, length, cause, requests):
    with note.open("r+b") as stream:
        stream.truncate(length)
    assert cause in await problem(service, note)
    assert len(service.headers) == requests


async def test_a_missing_or_broken_recording(service, note):
    note.write_bytes(b"not a sound")
    assert "HTTP 400: Unsupported file format oga" in await problem(service, note)
    note.unlink()
    assert "cannot be read" in await problem(service, note)


async def test_silence(service, note):
    service.text = " \n"
    assert "Nothing was heard" in await problem(service, note)


async def test_a_service_out_of_reach(service, note, dead_address):
    assert "could not be reached" in await problem(service, note, OPENAI_BASE_URL=dead_address)


async def test_a_service_that_never_answers(service, note, monkeypatch):
    monkeypatch.setattr(voice, "TIMEOUT_SECONDS", 0.01)
    service.answering.clear()
    assert "did not finish" in await problem(service, note)


async def test_one_failure_is_tried_again_and_a_second_is_told_without_the_key(service, note):
    service.replies = [refusal(500, f"Bad day for {service.key}") for _ in range(3)]
    assert (await problem(service, note)).endswith("HTTP 500: Bad day for [the key]")
    assert await transcribe(note, variables=variables(service)) == service.text


async def test_an_account_with_no_credit(service, note):
    service.replies = [refusal(429, "You exceeded your quota", "insufficient_quota") for _ in range(2)]
    assert "no credit" in await problem(service, note)


@pytest.mark.parametrize(
    ("body", "kind"),
    [("<p>Sign in", "text/html"), ("{", "application/json"), ('{"text": 1}', "application/json")],
)
async def test_a_reply_that_is_no_transcript(service, note, body, kind):
    service.replies = [web.Response(text=body, content_type=kind)]
    assert "cannot be read" in await problem(service, note)


def test_the_client_is_not_loaded_at_start():
    check = "import sys, openarms.telegram.voice; assert 'openai' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True)
