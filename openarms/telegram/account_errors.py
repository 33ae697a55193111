"""Telethon's errors as plain sentences. Their own text is never used, since it can quote a request."""

from telethon import errors

from openarms.telegram.account_types import AccountError, LoggedOut, Refused, TopicGone, wait_for

NOT_A_MEMBER = "Your Telegram account is not a member of that group."
UNREACHABLE = "Your account's connection to Telegram failed."

# An error with a class of its own does not keep the name that it came with.
_NAMES = {kind: name for name, kind in errors.rpc_errors_dict.items()}
_NO_RIGHTS = "Your Telegram account lacks the right to do that in this group."
_LASTING = {
    "CHANNEL_PRIVATE": NOT_A_MEMBER,
    "CHANNEL_INVALID": NOT_A_MEMBER,
    "CHANNEL_FORUM_MISSING": "That group has no topics. Turn them on in its settings.",
    "CHAT_ADMIN_REQUIRED": _NO_RIGHTS,
    "CHAT_WRITE_FORBIDDEN": _NO_RIGHTS,
    "CHAT_SEND_DOCS_FORBIDDEN": _NO_RIGHTS,
    "CHAT_SEND_MEDIA_FORBIDDEN": _NO_RIGHTS,
    "MESSAGE_DELETE_FORBIDDEN": _NO_RIGHTS,
    "TOPIC_CLOSED": "That topic is closed.",
    "TOPIC_TITLE_EMPTY": "A topic needs a title.",
    "MEDIA_CAPTION_TOO_LONG": "The caption is too long for Telegram.",
    "FILE_PARTS_INVALID": "The file is too large for Telegram, which takes 2 GB, or 4 GB with Premium.",
    "API_ID_INVALID": "Telegram does not know that api id and api hash. Copy both from my.telegram.org.",
    "API_ID_PUBLISHED_FLOOD": "That api id is public, so Telegram refuses it. Get one at my.telegram.org.",
    "PHONE_NUMBER_INVALID": "Telegram does not take that phone number. Give it with its country code.",
    "PHONE_NUMBER_UNOCCUPIED": "That phone number has no Telegram account.",
    "PHONE_NUMBER_BANNED": "Telegram has banned that phone number.",
    "PHONE_CODE_INVALID": "That code is wrong.",
    "PHONE_CODE_EXPIRED": "That code has expired. Run the command again for a new one.",
    "PASSWORD_HASH_INVALID": "That password is wrong.",
    "SESSION_PASSWORD_NEEDED": "This account has a two-step password.",
}


def holds_the_account(error: BaseException) -> bool:
    """Slow mode is a wait too, but only for posts in one group."""
    return isinstance(error, errors.FloodWaitError | errors.FloodPremiumWaitError)


def explain(error: BaseException) -> AccountError:
    if isinstance(error, errors.AuthKeyNotFound):
        return LoggedOut("Telegram no longer knows this login.")
    if isinstance(error, errors.TypeNotFoundError):
        return AccountError("Telegram sent something that this version of Telethon cannot read. Upgrade it.")
    if not isinstance(error, errors.RPCError):
        return AccountError(UNREACHABLE)
    if (seconds := getattr(error, "seconds", None)) is not None:
        return wait_for(max(seconds, 1))
    reason = _NAMES.get(type(error)) or (error.message if type(error) in _BASES else type(error).__name__)
    if reason in _LASTING:
        return Refused(_LASTING[reason], reason, lasting=True)
    if reason in ("TOPIC_DELETED", "TOPIC_ID_INVALID"):
        return TopicGone()
    if isinstance(error, errors.UnauthorizedError | errors.AuthKeyDuplicatedError):
        return LoggedOut("Telegram has ended the login of your account.")
    # A file's reference and its uploaded parts expire, and a new attempt gets new ones.
    expired = isinstance(error, errors.FilePartMissingError) or reason.startswith("FILE_REFERENCE")
    lasting = error.code in (400, 403, 406) and not expired
    return Refused(f"Telegram refused your account's request: {reason}.", reason, lasting=lasting)


_BASES = {errors.RPCError, *errors.base_errors.values()}
