"""Bot API errors. A refused call has no effect, so every check comes before the first change."""

from .model import Json


class Refusal(Exception):
    def __init__(self, code: int, description: str, retry_after: int | None = None) -> None:
        super().__init__(description)
        self.code = code
        self.description = description
        self.retry_after = retry_after

    def body(self) -> Json:
        body: Json = {"ok": False, "error_code": self.code, "description": self.description}
        if self.retry_after is not None:
            body["parameters"] = {"retry_after": self.retry_after}
        return body


class Migrated(Refusal):
    def __init__(self, new_chat_id: int) -> None:
        super().__init__(400, "Bad Request: group chat was upgraded to a supergroup chat")
        self._new_chat_id = new_chat_id

    def body(self) -> Json:
        return super().body() | {"parameters": {"migrate_to_chat_id": self._new_chat_id}}


def bad_request(reason: str) -> Refusal:
    return Refusal(400, f"Bad Request: {reason}")


def too_large() -> Refusal:
    return Refusal(413, "Request Entity Too Large")


def too_many_requests(retry_after: int) -> Refusal:
    return Refusal(429, f"Too Many Requests: retry after {retry_after}", retry_after)


def not_modelled(feature: str) -> Refusal:
    """For what Telegram accepts and the local forum cannot imitate; a success would be a lie."""
    return bad_request(f"the local forum does not model {feature}")
