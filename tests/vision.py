"""A loopback stand-in for Google Cloud Vision's web detection. It has never been compared with the real one.

Its shapes and refusals follow Google's reference and public bug reports.
"""

import asyncio
import base64
import json
import secrets
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from io import BytesIO

from aiohttp import web
from PIL import Image

MAX_REQUEST_BYTES = 10 * 1024 * 1024
DEFAULT_RESULTS = 10

_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "BMP", "TIFF", "ICO")
_STATUSES = {400: "INVALID_ARGUMENT", 403: "PERMISSION_DENIED", 429: "RESOURCE_EXHAUSTED"}
_TROUBLES = {
    "SERVICE_DISABLED": (403, "Cloud Vision API has not been used in project 1 before or it is disabled."),
    "BILLING_DISABLED": (403, "This API method requires billing to be enabled."),
    "API_KEY_SERVICE_BLOCKED": (403, "Requests to this API vision.googleapis.com are blocked."),
    "CONSUMER_SUSPENDED": (403, "Permission denied: Consumer 'api_key:{key}' has been suspended."),
    "RATE_LIMIT_EXCEEDED": (429, "Quota exceeded for quota metric 'Requests'."),
}


@dataclass
class Vision:
    api_url: str = ""
    key: str = field(default_factory=lambda: f"test-{secrets.token_hex(16)}")
    # The `webDetection` that every readable image gets.
    detection: dict = field(default_factory=dict)
    # One of Google's reasons above, or "silence", or "garbage" for a proxy's error page.
    trouble: str | None = None
    # The images that were searched for, and the address of every request, refused or not.
    images: list[bytes] = field(default_factory=list)
    urls: list[str] = field(default_factory=list)


def page(url, title=None, match="full"):
    """An entry for `pagesWithMatchingImages`. `match` is "full", "partial" or None."""
    images = {f"{match}MatchingImages": [{"url": f"{url}/image.jpg"}]} if match else {}
    return {"url": url} | ({"pageTitle": title} if title else {}) | images


@asynccontextmanager
async def serve_vision():
    vision, closing = Vision(), asyncio.Event()

    async def annotate(request):
        vision.urls.append(str(request.url))
        body = await request.read()
        if vision.trouble == "silence":
            await closing.wait()
        if vision.trouble in ("silence", "garbage"):
            return web.Response(status=502, text="<h1>502</h1>", content_type="text/html")
        return _answer(vision, request.headers.get("X-Goog-Api-Key") or request.query.get("key"), body)

    app = web.Application(client_max_size=10 * MAX_REQUEST_BYTES)
    app.router.add_post("/v1/images:annotate", annotate)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        vision.api_url = f"http://127.0.0.1:{runner.addresses[0][1]}"
        yield vision
    finally:
        closing.set()
        await runner.cleanup()


def _answer(vision, key, body):
    if len(body) > MAX_REQUEST_BYTES:
        return _refuse(400, f"Request payload size exceeds the limit: {MAX_REQUEST_BYTES} bytes.")
    if not key:
        return _refuse(403, "Method doesn't allow unregistered callers.")
    if key != vision.key:
        return _refuse(400, "API key not valid. Please pass a valid API key.", "API_KEY_INVALID")
    if vision.trouble:
        code, message = _TROUBLES[vision.trouble]
        return _refuse(code, message.format(key=key), vision.trouble)
    try:
        searches = [_search(request) for request in _fields(json.loads(body), "requests")["requests"]]
    except (ValueError, LookupError, TypeError) as error:
        return _refuse(400, f"Invalid JSON payload received. {error}")
    return web.json_response({"responses": [_detect(vision, *search) for search in searches]})


def _fields(shape, *known):
    for name in shape:
        if name not in known:
            raise ValueError(f'Unknown name "{name}": Cannot find field.')
    return shape


def _search(request):
    [feature] = _fields(request, "image", "features", "imageContext")["features"]
    if _fields(feature, "type", "maxResults", "model")["type"] != "WEB_DETECTION":
        raise ValueError("This stand-in has only WEB_DETECTION.")
    image = base64.b64decode(_fields(request["image"], "content")["content"], validate=True)
    return image, feature.get("maxResults", DEFAULT_RESULTS)


def _detect(vision, image, limit):
    try:
        Image.open(BytesIO(image), formats=_FORMATS).load()
    except (OSError, SyntaxError, ValueError):
        return {"error": {"code": 3, "message": "Bad image data."}}
    vision.images.append(image)
    found = {name: entries[:limit] for name, entries in vision.detection.items() if entries}
    return {"webDetection": found} if found else {}


def _refuse(code, message, reason=None):
    error = {"code": code, "message": message, "status": _STATUSES[code]}
    if reason:
        kind = "type.googleapis.com/google.rpc.ErrorInfo"
        error["details"] = [{"@type": kind, "reason": reason, "domain": "googleapis.com"}]
    return web.json_response({"error": error}, status=code)
