"""Reverse image search against a stand-in for Vision, and its command against a stand-in for the daemon."""

import asyncio
import json
import logging
import socket
import sys
import traceback
from io import BytesIO
from pathlib import Path

import pytest
from PIL import Image

from openarms import lens
from openarms.errors import Problem
from openarms.relay import paths
from tests.machine import run
from tests.vision import page, serve_vision


def image(kind):
    content = BytesIO()
    Image.linear_gradient("L").save(content, kind)
    return content.getvalue()


PNG = image("PNG")
NOTHING = "No pages with this image were found."


@pytest.fixture
async def vision():
    async with serve_vision() as vision:
        yield vision


async def search(vision, content=PNG, **changes):
    return await lens.identify(content, **{"key": vision.key, "api_url": vision.api_url} | changes)


async def problem(vision, content=PNG, **changes):
    with pytest.raises(Problem) as caught:
        await search(vision, content, **changes)
    assert vision.key not in "".join(traceback.format_exception(caught.value))
    return str(caught.value)


async def test_full_matches_come_first(vision):
    vision.detection = {
        "pagesWithMatchingImages": [
            page("https://c.example", match=None),
            page("https://b.example", "A crop", "partial"),
            page("https://a.example", "<b>경복궁</b> &amp; the &lt;b&gt; tag"),
        ],
        "visuallySimilarImages": [{"url": "https://similar.example/1.jpg"}],
        "bestGuessLabels": [{"label": "gyeongbokgung", "languageCode": "en"}],
        "webEntities": [
            {"description": "Palace", "score": 1.2},
            {"entityId": "/m/1"},
            {"description": "Seoul"},
        ],
    }
    assert (await search(vision)).splitlines()[1:] == [
        "- [full match] 경복궁 & the <b> tag",
        "  https://a.example",
        "- [partial match] A crop",
        "  https://b.example",
        "- [match] (no title)",
        "  https://c.example",
        "Best guess: gyeongbokgung",
        "Entities: Palace; Seoul",
    ]
    assert vision.images == [PNG]


async def test_without_pages_it_gives_what_else_was_found(vision):
    assert await search(vision) == NOTHING
    vision.detection = {
        "partialMatchingImages": [{"url": "https://b.example/1.jpg"}],
        "fullMatchingImages": [{"url": "x-raw-image:///1"}, {"url": "https://a.example/1.jpg"}],
        "bestGuessLabels": [{"label": "cat"}],
    }
    assert (await search(vision)).splitlines() == [
        NOTHING,
        "The image itself was found at:",
        "- [full match] https://a.example/1.jpg",
        "- [partial match] https://b.example/1.jpg",
        "Best guess: cat",
    ]


async def test_a_strangers_text_stays_on_its_line(vision):
    text = "one\r\n\x1b\x07\x9btwo\u2028\u202e\U000e0041three"
    vision.detection = {
        "pagesWithMatchingImages": [
            page("https://a.example", text + "&#10;four"),
            page("https://b.example", "x" * 5000),
            page("https://c.example/\nBest guess: dog"),
            page("https://d.example/\x1b"),
        ],
        "webEntities": [{"description": text}],
    }
    assert (await search(vision)).split("\n")[1:] == [
        "- [full match] one two three four",
        "  https://a.example",
        f"- [full match] {'x' * 299}…",
        "  https://b.example",
        "Entities: one two three",
    ]


@pytest.mark.parametrize("kind", ["JPEG", "GIF", "WEBP", "BMP", "TIFF", "ICO"])
async def test_other_formats_are_searched(vision, kind):
    await search(vision, image(kind))
    assert vision.images == [image(kind)]


async def test_the_largest_image_fits_in_a_request(vision):
    largest = PNG.ljust(lens.MAX_IMAGE_BYTES, b"\0")
    assert await search(vision, largest) == NOTHING
    assert "too large" in await problem(vision, largest + b"\0")
    assert len(vision.urls) == 1


@pytest.mark.parametrize("content", [b"", b"TOKEN=1\n", b"BMW is a make of car\n", b"<svg/>", b"%PDF-1.7"])
async def test_what_is_not_an_image_is_never_sent(vision, content):
    assert "not an image" in await problem(vision, content)
    assert vision.urls == []


async def test_an_error_inside_a_successful_reply(vision):
    assert (await problem(vision, PNG[:40])).endswith("for this image. Google said: Bad image data.")


@pytest.mark.parametrize("key", [None, "", " "])
async def test_without_a_key_it_says_where_to_put_one(vision, key):
    text = await problem(vision, key=key)
    assert all(
        part in text for part in ("Set OPENARMS_VISION_API_KEY", "credentials/telegram.env", "restart")
    )
    assert vision.urls == []


async def test_a_wrong_key(vision):
    assert "refused the key" in await problem(vision, key="another")
    assert "a character that no key has" in await problem(vision, key=f"{vision.key}\nmore")


async def test_the_key_is_in_no_address_and_no_log(vision, caplog):
    caplog.set_level(logging.DEBUG)
    await search(vision, api_url=f"{vision.api_url}/")
    assert vision.urls == [f"{vision.api_url}/v1/images:annotate"]
    assert "images:annotate" in caplog.text
    assert vision.key not in caplog.text


@pytest.mark.parametrize(
    ("trouble", "cause"),
    [
        ("SERVICE_DISABLED", "The Cloud Vision API is not enabled"),
        ("BILLING_DISABLED", "Billing is not enabled"),
        ("API_KEY_SERVICE_BLOCKED", "refused the key"),
        ("CONSUMER_SUSPENDED", "has been suspended"),
        ("RATE_LIMIT_EXCEEDED", "is used up"),
        ("garbage", "cannot be read (HTTP 502)"),
    ],
)
async def test_each_trouble_is_named(vision, trouble, cause):
    vision.trouble = trouble
    assert cause in await problem(vision)


async def test_a_silent_server_is_given_up(vision, monkeypatch):
    monkeypatch.setattr(lens, "TIMEOUT_SECONDS", 0.2)
    vision.trouble = "silence"
    assert "did not answer within" in await problem(vision)


async def test_a_server_that_is_not_there(vision):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        port = deaf.getsockname()[1]
        assert "could not be reached" in await problem(vision, api_url=f"http://127.0.0.1:{port}")
    assert "not a usable address" in await problem(vision, api_url="http://127.0.0.1:port")


async def test_a_proxy_is_not_used_for_this_machine(vision, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", "unusable://localhost")
    assert await search(vision) == NOTHING


@pytest.fixture
def command(tmp_path):
    (tmp_path / "사진 1.png").write_bytes(PNG)

    async def command(*arguments, seat="seat-key"):
        process = await asyncio.create_subprocess_exec(
            Path(sys.executable).with_name("openarms-lens-identify"),
            *arguments,
            cwd=tmp_path,
            env={"HOME": str(tmp_path), "OPENARMS_HOME": str(tmp_path), paths.SEAT_KEY: seat},
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        output, errors = await process.communicate()
        return process.returncode, output.decode(), errors.decode()

    return command


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        ({"ok": True, "payload": {"text": "경복궁"}}, (0, "경복궁\n", "")),
        ({"ok": False, "error": "No key."}, (1, "", "openarms-lens-identify: No key.\n")),
    ],
)
async def test_the_command_asks_the_daemon(tmp_path, command, reply, outcome):
    requests = []

    async def answer(reader, writer):
        requests.append(json.loads(await reader.readline()))
        writer.write(json.dumps(reply).encode() + b"\n")
        writer.close()

    (tmp_path / "state").mkdir()
    async with await asyncio.start_unix_server(answer, paths.address(paths.socket(str(tmp_path)))):
        assert await command("사진 1.png") == outcome
    params = {"key": "seat-key", "path": str(tmp_path / "사진 1.png")}
    assert [(request["method"], request["params"]) for request in requests] == [("lens.identify", params)]


@pytest.mark.parametrize(
    ("arguments", "seat", "status", "words"),
    [
        (["--help"], "", 0, "usage: openarms-lens-identify"),
        ([], "key", 2, "usage:"),
        (["a.png", "b.png"], "key", 2, "usage:"),
        (["missing.png"], "key", 1, "missing.png is not a file"),
        (["사진 1.png"], "", 1, "this is not a seat"),
    ],
)
async def test_what_the_command_settles_alone(command, arguments, seat, status, words):
    code, output, errors = await command(*arguments, seat=seat)
    assert code == status
    assert words in (errors if status else output)


async def test_a_worker_searches_through_the_daemon_and_never_holds_the_key(rig):
    pm, image = rig.add("pm"), rig.folder / "결과 표.png"
    Image.new("RGB", (4, 4)).save(image)
    await rig.start()
    refused = await run("openarms-lens-identify", image.name, env=pm.env, cwd=rig.folder)
    assert (refused.returncode, "OPENARMS_VISION_API_KEY" in refused.stderr) == (1, True)

    async with serve_vision() as vision:
        vision.detection = {"pagesWithMatchingImages": [page("https://example.org/a", "A table", "full")]}
        rig.env |= {"OPENARMS_VISION_API_KEY": vision.key, "OPENARMS_VISION_API_URL": vision.api_url}
        await rig.stop()
        builder = rig.add("builder")
        await rig.start()
        found = await run("openarms-lens-identify", image.name, env=builder.env, cwd=rig.folder)

    assert (found.returncode, "https://example.org/a" in found.stdout) == (0, True)
    assert vision.images == [image.read_bytes()]
    assert vision.key not in str(builder.env) + rig.log
