"""Voice notes as text, from OpenAI or any server with the same API. No error carries the key."""

import asyncio
import ipaddress
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from openarms.errors import Problem
from openarms.plain_text import without_controls

if TYPE_CHECKING:
    from openai import APIStatusError, AsyncOpenAI
    from openai.resources.audio import AsyncTranscriptions

DEFAULT_URL = "https://api.openai.com/v1"
# OpenAI shuts down whisper-1 and the gpt-4o transcription models in February 2027.
DEFAULT_MODEL = "gpt-transcribe"
MAX_BYTES = 25 * 1024 * 1024
TIMEOUT_SECONDS = 120.0

_SIGNATURES = {
    "ogg": rb"OggS",
    "flac": rb"fLaC",
    "wav": rb"RIFF....WAVE",
    "webm": rb"\x1a\x45\xdf\xa3",
    "m4a": rb"....ftypM4A",
    "mp4": rb"....ftyp",
    "mp3": rb"ID3|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]",
}
_TOO_LARGE = "The recording is too large to transcribe."
_UNREADABLE = "The transcription service gave a reply that cannot be read. Check OPENAI_BASE_URL."


async def transcribe(file: Path, *, variables: Mapping[str, str]) -> str:
    key = variables.get("OPENAI_API_KEY", "").strip()
    url = variables.get("OPENAI_BASE_URL", "").strip().rstrip("/") or DEFAULT_URL
    model = variables.get("OPENARMS_TRANSCRIBE_MODEL", "").strip() or DEFAULT_MODEL
    if not key and url == DEFAULT_URL:
        raise Problem("Set OPENAI_API_KEY to have voice notes transcribed.")
    # The HTTP client would quote a header that it cannot send.
    if not re.fullmatch("[!-~]*", key):
        raise Problem("OPENAI_API_KEY holds a character that no key has. Copy it again.")
    audio = await asyncio.to_thread(_read, file)
    client, transcriptions = await asyncio.to_thread(_open_client, url, key)
    async with client:
        text = await _ask(transcriptions, (_upload_name(file, audio), audio), model, key)
    if not text:
        raise Problem("Nothing was heard in the recording.")
    return text


def _read(file: Path) -> bytes:
    try:
        with file.open("rb") as stream:
            audio = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise Problem(f"The recording cannot be read: {error.strerror}.") from None
    if len(audio) > MAX_BYTES:
        raise Problem(f"{_TOO_LARGE} The limit is {MAX_BYTES >> 20} MB.")
    if not audio:
        raise Problem("Nothing was heard: the recording is empty.")
    return audio


def _upload_name(file: Path, audio: bytes) -> str:
    """The API goes by the ending. It refuses Telegram's `.oga`, and a voice note may be an MP3 or M4A."""
    endings = (ending for ending, start in _SIGNATURES.items() if re.match(start, audio, re.DOTALL))
    return f"voice.{next(endings, file.suffix[1:].lower() or 'ogg')}"


def _open_client(url: str, key: str) -> tuple["AsyncOpenAI", "AsyncTranscriptions"]:
    """For a thread: the imports and the certificates take half a second."""
    import openai

    try:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError(url)
        # A proxy from the environment could not reach a server on this machine.
        http = openai.DefaultAsyncHttpxClient(trust_env=not _is_loopback(parts.hostname))
        client = openai.AsyncOpenAI(api_key=key or "none", base_url=url, max_retries=1, http_client=http)
    except Exception:  # The HTTP library's InvalidURL has no narrower base.
        raise Problem("OPENAI_BASE_URL, or the proxy in the environment, is not a usable address.") from None
    # The client takes these from the process's environment, and has no option to leave them out.
    client.organization = client.project = client.admin_api_key = None
    client._custom_headers = {}
    return client, client.audio.transcriptions


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


async def _ask(transcriptions: "AsyncTranscriptions", upload: tuple[str, bytes], model: str, key: str) -> str:
    import openai

    headers = {} if key else {"Authorization": openai.omit}
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            reply = await transcriptions.create(file=upload, model=model, extra_headers=headers)
    except TimeoutError:
        raise Problem(f"The transcription did not finish within {TIMEOUT_SECONDS:g} seconds.") from None
    except openai.APIConnectionError as error:
        cause = _line(str(error.__cause__ or ""), key) or error.message
        raise Problem(f"The transcription service could not be reached: {cause}") from None
    except openai.APIStatusError as error:
        raise Problem(_refusal(error, key)) from None
    except (openai.OpenAIError, ValueError):
        raise Problem(_UNREADABLE) from None
    # The client hands back whatever came, such as the text of a web page.
    text = getattr(reply, "text", None)
    if not isinstance(text, str):
        raise Problem(_UNREADABLE)
    return text.strip()


def _refusal(error: "APIStatusError", key: str) -> str:
    if error.status_code == 401:
        # Its own words quote a part of the key.
        return f"The transcription service {'refused' if key else 'needs'} the key in OPENAI_API_KEY."
    if error.status_code == 413:
        return _TOO_LARGE
    if error.code == "insufficient_quota":
        return "The account of OPENAI_API_KEY has no credit left for transcription."
    if error.code == "model_not_found":
        return "The transcription service does not have the model. Set OPENARMS_TRANSCRIBE_MODEL."
    said = error.body.get("message") or error.body.get("detail") if isinstance(error.body, dict) else None
    cause = f": {_line(said, key)}" if isinstance(said, str) else "."
    return f"The transcription service answered with HTTP {error.status_code}{cause}"


def _line(text: str, key: str) -> str:
    text = " ".join(without_controls(text).split())
    return (text.replace(key, "[the key]") if key else text)[:300]
