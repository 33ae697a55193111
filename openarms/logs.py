"""The daemon's own log: standard error and a rotating file, with the bot token masked in both."""

import logging
from logging.handlers import RotatingFileHandler
from pathlib import Path

import structlog


class _Masking(logging.Formatter):
    def __init__(self, token: str) -> None:
        super().__init__("%(asctime)s %(levelname)-7s %(message)s")
        # The part before the colon is the bot's public id. A URL may spell the colon differently.
        self._secret = token.partition(":")[2]

    def format(self, record: logging.LogRecord) -> str:
        return super().format(record).replace(self._secret, "***")


def configure(file: Path, token: str) -> None:
    handlers: list[logging.Handler] = [
        logging.StreamHandler(),
        RotatingFileHandler(file, maxBytes=5 << 20, backupCount=3, encoding="utf-8"),
    ]
    for handler in handlers:
        handler.setFormatter(_Masking(token))
    # Libraries are held to warnings: below that, httpx logs every request.
    logging.basicConfig(level=logging.WARNING, handlers=handlers)
    logging.getLogger("openarms").setLevel(logging.INFO)
    # It logs a traceback for each reply that is not JSON, and then raises an error that is logged here.
    logging.getLogger("telegram").setLevel(logging.CRITICAL)
    structlog.configure(
        processors=[
            structlog.processors.format_exc_info,
            structlog.processors.LogfmtRenderer(key_order=["event"]),
        ],
        logger_factory=structlog.stdlib.LoggerFactory(),
        cache_logger_on_first_use=True,
    )
