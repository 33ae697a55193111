"""What a person is shown of a turn: what was typed, and the answer without the labels of the machinery."""

import re

# How the turns begin that Hermes writes itself.
_UNTYPED = (
    "[ASYNC DELEGATION",
    "[IMPORTANT: ",
    "[System:",
    "[System note:",
    "[Continuing toward ",
    "[The work looks complete",
    "[/learn]",
)
# Below these, Hermes adds the files and pages that a turn refers to.
_ADDITIONS = re.compile(r"\n\n--- (?:Context Warnings|Attached Context) ---\n")
_LABEL = r"\[(?:OpenArms(?: \|[^\]\n]*)?|ASYNC DELEGATION[^\]\n]*)\]"
_BLANK_LINES = r"(?:[ \t]*\r?\n)*"
_OPENING_LABELS = re.compile(rf"\A(?:{_BLANK_LINES}\**{_LABEL}\**[ \t]*\r?\n)+{_BLANK_LINES}")


def typed(message: object) -> str:
    """Empty for a turn that nobody typed. A turn with a picture is a list of parts."""
    if isinstance(message, list):
        parts = (part.get("text") if isinstance(part, dict) else part for part in message)
        message = "\n".join(part for part in parts if isinstance(part, str))
    if not isinstance(message, str) or message.startswith(_UNTYPED):
        return ""
    return _ADDITIONS.split(message, maxsplit=1)[0]


def without_labels(answer: str, prompt: str) -> str:
    """Only the edges of an answer are touched: further in, a label is being spoken of.

    Any label goes if it has an opening line to itself. The turn's own header also goes from before the
    first words, and from a last line that nothing introduces.
    """
    rest = _OPENING_LABELS.sub("", answer)
    if header := re.match(_LABEL, prompt):
        if rest.startswith(f"{header[0]} "):
            rest = rest.removeprefix(header[0]).lstrip()
        before, _, last = rest.rstrip().rpartition("\n")
        if last == header[0] and not before.rstrip().endswith(":"):
            rest = before.rstrip()
    return rest if rest.strip() else answer
