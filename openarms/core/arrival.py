"""What a person has sent, while it is not yet whole: more parts may follow, or its files are on their way."""

from dataclasses import dataclass

from openarms.core.chat_events import FileFetched, UserMessageReceived
from openarms.core.model import Record


@dataclass(frozen=True, slots=True)
class Arrival(Record):
    parts: tuple[UserMessageReceived, ...]
    joining: bool
    fetched: tuple[FileFetched, ...] = ()

    @property
    def is_whole(self) -> bool:
        wanted = {file.id for part in self.parts for file in part.attachments}
        return not self.joining and wanted <= {file.id for file in self.fetched}
