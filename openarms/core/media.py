"""`MEDIA:/absolute/path` on a line of its own, in what an agent says, sends that file to the asking topic."""

from dataclasses import replace

from openarms.core import chat_events
from openarms.core.actions import SendFile
from openarms.core.model import Run, RunKind, RunStatus
from openarms.core.notices import Notice
from openarms.core.step import SYSTEM_SESSION, Step

MAX_FILES = 10
# In place of an answer that was nothing but markers.
ONLY_FILES = "(Files were sent to the person.)"
_MARKER = "MEDIA:"
_REASONS = {
    Notice.FILE_OUTSIDE: "it is outside your working folder and your media folder",
    Notice.FILE_PRIVATE: "it is a hidden file, or looks like a key or credentials",
    Notice.FILE_MISSING: "it is not a file that can be read, or it is empty",
    Notice.FILE_TOO_LARGE: "it is too large for Telegram",
    Notice.FILE_ONE_TOO_MANY: f"a turn can send {MAX_FILES} files",
    Notice.FILE_NOT_SENT: "Telegram refused it",
}


def take(text: str) -> tuple[str, list[str]]:
    """The text without its markers, and their paths. One in a code block is only being shown."""
    if _MARKER not in text:
        return text, []
    kept, paths, fenced = [], [], False
    for line in text.split("\n"):
        fenced ^= line.lstrip().startswith(("```", "~~~"))
        bare = line.strip().strip("`*")
        path = bare.removeprefix(_MARKER).strip().strip("\"'`") if bare.startswith(_MARKER) else ""
        if path.startswith(("/", "~/")) and not fenced:
            paths.append(path)
        else:
            kept.append(line)
    return "\n".join(kept).strip("\n") if paths else text, list(dict.fromkeys(paths))


def send(step: Step, seat: str, topic: str, paths: list[str], run: Run | None = None) -> None:
    place = step.sessions[topic].place or step.general
    conversation, already = step.seats[seat].loaded, run.media if run else ()
    fresh = [path for path in paths if path not in already]
    room = max(0, MAX_FILES - len(already))
    for path in fresh[:room]:
        step.do(SendFile(place, seat, conversation, path, awaited=bool(run and run.kind is RunKind.ASK)))
    if fresh[room:]:
        refused(
            step, chat_events.FileRefused(place, seat, conversation, fresh[room], Notice.FILE_ONE_TOO_MANY)
        )


def send_for(step: Step, run: Run, paths: list[str]) -> Run:
    """Each file once in a run, though its report and its answer may both name it."""
    if not paths or run.kind is RunKind.NOTE:
        return run
    send(step, run.seat, run.asked_in, paths, run)
    return step.runs.put(replace(run, media=tuple(dict.fromkeys((*run.media, *paths)))))


def refused(step: Step, event: chat_events.FileRefused) -> None:
    topic = step.session_at(event.place).id
    step.record(event)
    step.tell(topic, event.reason, seat=event.seat, name=event.path.rpartition("/")[2], detail=event.detail)
    if event.seat not in step.fleet.seats or step.seats[event.seat].quarantine:
        return
    line = f"{event.path} was not sent to the person: {_REASONS[event.reason]}."
    notes = (run for run in step.runs if run.kind is RunKind.NOTE and run.seat == event.seat)
    if note := next((run for run in notes if run.status is RunStatus.QUEUED), None):
        step.runs.put(replace(note, text=f"{line}\n{note.text}"))
        return
    text = f"{line}\nThey have been told. Change nothing and do not send it another way: just end this turn."
    note = Run(f"run_{step.mint()}", SYSTEM_SESSION, event.seat, RunKind.NOTE, "OpenArms", text, topic)
    step.runs.put(replace(note, conversation=event.conversation))
