"""Inline keyboards. Every button that is let through either calls the bot back or opens a link."""

from .model import Json, Keyboard
from .refusals import bad_request, not_modelled
from .text import check_url

MAX_CALLBACK_BYTES = 64
MAX_BUTTONS = 100
MAX_BUTTONS_IN_ROW = 8

_UNMODELLED_FIELDS = (
    "callback_game",
    "copy_text",
    "disabled",
    "login_url",
    "pay",
    "switch_inline_query",
    "switch_inline_query_chosen_chat",
    "switch_inline_query_current_chat",
    "web_app",
)


def inline_keyboard(markup: object) -> Keyboard:
    if markup is None:
        return []
    if not isinstance(markup, dict):
        raise bad_request("can't parse reply keyboard markup JSON object")
    if markup.keys() & {"keyboard", "remove_keyboard", "force_reply"}:
        raise not_modelled("reply keyboards")
    rows = markup.get("inline_keyboard", [])
    if not isinstance(rows, list) or not all(isinstance(row, list) for row in rows):
        raise bad_request('field "inline_keyboard" of the InlineKeyboardMarkup must be an Array of Arrays')
    if sum(map(len, rows)) > MAX_BUTTONS:
        raise bad_request("reply markup is too long")
    if any(len(row) > MAX_BUTTONS_IN_ROW for row in rows):
        raise not_modelled(f"rows of more than {MAX_BUTTONS_IN_ROW} buttons")
    return [[_button(raw) for raw in row] for row in rows if row]


def _button(raw: object) -> Json:
    unparsable = "can't parse inline keyboard button"
    if not isinstance(raw, dict):
        raise bad_request(f"{unparsable}: InlineKeyboardButton must be an Object")
    if "text" not in raw:
        raise bad_request(f'{unparsable}: Can\'t find field "text"')
    for name in ("text", "url", "callback_data"):
        if not isinstance(raw.get(name, ""), str):
            raise bad_request(f'{unparsable}: Field "{name}" must be of type String')
    for name in _UNMODELLED_FIELDS:
        if name in raw:
            raise not_modelled(f"{name} buttons")
    if not raw["text"]:
        raise not_modelled("buttons without a label")
    if url := raw.get("url"):
        check_url(url, "inline keyboard button")
        return {"text": raw["text"], "url": url}
    if not (data := raw.get("callback_data")):
        raise bad_request(f"{unparsable}: Text buttons are unallowed in the inline keyboard")
    if len(data.encode()) > MAX_CALLBACK_BYTES:
        raise bad_request("BUTTON_DATA_INVALID")
    return {"text": raw["text"], "callback_data": data}
