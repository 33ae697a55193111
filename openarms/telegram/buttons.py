"""The buttons under a notice, and what a tap on one means."""

from telegram import InlineKeyboardButton, InlineKeyboardMarkup

from openarms.core.actions import Notice, SendNotice
from openarms.core.events import OldMessageDecided
from openarms.wording import Wording

_CHOICES = {"deliver": True, "drop": False}


def under(notice: SendNotice, wording: Wording) -> InlineKeyboardMarkup | None:
    if notice.notice is not Notice.OLD_MESSAGE:
        return None
    run_id = notice.values["run_id"]
    return InlineKeyboardMarkup.from_row(
        [InlineKeyboardButton(wording.say("button", c), callback_data=f"{c}:{run_id}") for c in _CHOICES]
    )


def meaning(data: str) -> OldMessageDecided | None:
    choice, _, run_id = data.partition(":")
    return OldMessageDecided(run_id, _CHOICES[choice]) if choice in _CHOICES else None
