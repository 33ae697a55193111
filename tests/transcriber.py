"""A stand-in for OpenAI's transcription endpoint, on loopback."""

import asyncio
import re
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from aiohttp import web

MAX_BYTES = 25 * 1024 * 1024
MODELS = {"gpt-transcribe"}
SIGNATURES = {
    "flac": rb"fLaC",
    "ogg": rb"OggS",
    "wav": rb"RIFF",
    "webm": rb"\x1a\x45\xdf\xa3",
    **dict.fromkeys(["m4a", "mp4"], rb"....ftyp"),
    **dict.fromkeys(["mp3", "mpeg", "mpga"], rb"ID3|\xff"),
}
# Enough of an Ogg Opus file for the stand-in to accept it.
VOICE_NOTE = b"OggS\x00\x02" + bytes(20) + b"\x01\x13OpusHead\x01\x01"


@dataclass
class Transcriber:
    url: str = ""
    # With no key it is a local server, which takes any request.
    key: str = "sk-test-4f9a2c7e1b8d"
    text: str = "Check the build, please."
    models: set[str] = field(default_factory=lambda: set(MODELS))
    files: list[bytes] = field(default_factory=list)
    headers: list[dict[str, str]] = field(default_factory=list)
    # Sent in place of the next answers.
    replies: list[web.Response] = field(default_factory=list)
    answering: asyncio.Event = field(default_factory=asyncio.Event)

    async def handle(self, request):
        self.headers.append({name.lower(): value for name, value in request.headers.items()})
        form = await request.post()
        upload = form.get("file")
        if not isinstance(upload, web.FileField):
            return refusal(400, "Field required: file")
        with upload.file:
            audio = upload.file.read()
        await self.answering.wait()
        given = request.headers.get("Authorization", "").removeprefix("Bearer ")
        ending = upload.filename.rpartition(".")[2]
        if self.key and given != self.key:
            return refusal(401, f"Incorrect API key provided: {given}.", "invalid_api_key")
        if request.content_length > MAX_BYTES:
            return refusal(413, f"413: Maximum content size limit ({MAX_BYTES}) exceeded")
        if form.get("model") not in self.models:
            return refusal(404, f"The model `{form.get('model')}` does not exist.", "model_not_found")
        if ending not in SIGNATURES:
            return refusal(400, f"Unsupported file format {ending}", "unsupported_value")
        if not re.match(SIGNATURES[ending], audio, re.DOTALL):
            return refusal(400, "Audio file might be corrupted or unsupported", "invalid_value")
        if self.replies:
            return self.replies.pop(0)
        self.files.append(audio)
        return web.json_response({"text": self.text})


def refusal(status, message, code=None):
    error = {"message": message, "type": "invalid_request_error", "param": None, "code": code}
    return web.json_response({"error": error}, status=status, headers={"retry-after-ms": "1"})


@asynccontextmanager
async def serve_transcriber():
    transcriber = Transcriber()
    transcriber.answering.set()
    app = web.Application(client_max_size=2 * MAX_BYTES)
    app.router.add_post("/v1/audio/transcriptions", transcriber.handle)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        transcriber.url = f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
        yield transcriber
    finally:
        transcriber.answering.set()
        await runner.cleanup()
