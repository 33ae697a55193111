"""Bot API methods for documents, photos and their captions. A file always comes with the request."""

from .chat_methods import find_chat
from .message_methods import edit, own_message, send
from .model import Document, Json
from .photos import read_photo
from .refusals import bad_request, not_modelled
from .state import Forum
from .text import formatted_caption

_UNMODELLED_TYPES = ("animation", "audio", "document", "live_photo", "video")
_UNMODELLED_FIELDS = ("has_spoiler", "parse_mode", "show_caption_above_media")
# The Bot API's server checks the caption of a send, and leaves that of an edit to Telegram's own.
_TOO_LONG_TO_SEND, _TOO_LONG_TO_EDIT = "message caption is too long", "MEDIA_CAPTION_TOO_LONG"


def send_document(forum: Forum, params: Json) -> Json:
    chat = find_chat(forum, params)
    document = _upload(params.get("document"), missing="there is no document in the request")
    return send(forum, chat, params, *_caption(params, _TOO_LONG_TO_SEND), document)


def send_photo(forum: Forum, params: Json) -> Json:
    chat = find_chat(forum, params)
    photo = read_photo(_upload(params.get("photo"), missing="there is no photo in the request").content)
    return send(forum, chat, params, *_caption(params, _TOO_LONG_TO_SEND), photo)


def edit_message_caption(forum: Forum, params: Json) -> Json:
    chat, message = own_message(forum, params)
    if message.media is None:
        raise bad_request("there is no caption in the message to edit")
    return edit(chat, params, message, *_caption(params, _TOO_LONG_TO_EDIT), message.media)


def edit_message_media(forum: Forum, params: Json) -> Json:
    """This replaces the caption too, and can make a photo of a text message."""
    media = _input_photo(params.get("media"))
    photo = read_photo(_upload(media.get("media"), missing="can't parse InputMedia: media not found").content)
    chat, message = own_message(forum, params)
    return edit(chat, params, message, *_caption(media, _TOO_LONG_TO_EDIT), photo)


def _input_photo(media: object) -> Json:
    unparsable = "can't parse InputMedia"
    if media is None:
        raise bad_request('parameter "media" is required')
    if isinstance(media, str):
        raise bad_request("can't parse input media JSON object")
    if not isinstance(media, dict):
        raise bad_request(f"{unparsable}: expected an Object")
    if "type" not in media:
        raise bad_request(f'{unparsable}: Can\'t find field "type"')
    if media["type"] in _UNMODELLED_TYPES:
        raise not_modelled(f"{media['type']} as new media")
    if media["type"] != "photo":
        raise bad_request(f'{unparsable}: type "{media["type"]}" is unsupported')
    if not isinstance(media.get("caption", ""), str):
        raise bad_request(f'{unparsable}: Field "caption" must be of type String')
    for name in _UNMODELLED_FIELDS:
        if media.get(name):
            raise not_modelled(name)
    return media


def _upload(source: object, *, missing: str) -> Document:
    if not source:
        raise bad_request(missing)
    if not isinstance(source, Document):
        raise not_modelled("sending a file by file_id or URL")
    if not source.content:
        raise bad_request("file must be non-empty")
    return source


def _caption(fields: Json, too_long: str) -> tuple[str, list[Json]]:
    return formatted_caption(fields.get("caption", ""), fields.get("caption_entities", []), too_long=too_long)
