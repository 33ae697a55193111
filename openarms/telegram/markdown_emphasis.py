"""Which stars, underscores and tildes are emphasis.

CommonMark's rules eat parts of `__init__.py`, `2*3*4` and `*.py,*.md`, and miss bold that ends in
punctuation before a Korean particle. Here a mark that is in doubt stays in the text.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from openarms.telegram.markdown_draft import Draft

_RUN = re.compile(rb"\*+|~+|_+")
# In these scripts a word goes on right after the closing mark.
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3]")
_PHRASE = re.compile(rb"[^_ ]+ [^_]+")
_KINDS = {
    b"*": "italic",
    b"**": "bold",
    b"_": "italic",
    b"__": "bold",
    b"~~": "strikethrough",
}
# Deeper than any real text, and it keeps the search for a partner short.
_MAX_OPEN = 8


@dataclass(slots=True)
class _Opener:
    start: int
    run: bytes


def emphasise(draft: Draft, stretches: Iterable[tuple[int, int]]) -> None:
    """Pair the marks in one block, whose prose is in these stretches."""
    source = draft.source
    waiting: list[_Opener] = []
    for stretch in stretches:
        for match in _RUN.finditer(source, *stretch):
            run, (start, end) = match[0], match.span()
            if run not in _KINDS and run != b"***":
                continue
            before = source[max(start - 4, 0) : start].decode(errors="ignore")[-1:] or " "
            after = source[end : end + 4].decode(errors="ignore")[:1] or " "
            if _can_close(run, before, after) and _close(draft, waiting, start, run):
                continue
            if _can_open(run, before, after):
                waiting.append(_Opener(start, run))
                del waiting[:-_MAX_OPEN]


def _in_word(character: str, run: bytes) -> bool:
    return character.isalnum() and (run.startswith(b"_") or not _UNSPACED.match(character))


def _can_open(run: bytes, before: str, after: str) -> bool:
    if after.isspace() or _in_word(before, run) or before in "\\)]}" or after in ",;)]}":
        return False
    if run == b"*" or run.startswith(b"_"):
        is_quoted = before == after and before in "\"'"
        is_apart = before.isspace() or before in "([\"'*_~>" or not (before.isascii() or before.isalnum())
        return is_apart and not is_quoted and (after.isalnum() or after in "\"'([`*~" or not after.isascii())
    return before != "." or not after.isascii()


def _can_close(run: bytes, before: str, after: str) -> bool:
    if before.isspace() or _in_word(after, run) or before in "([{":
        return False
    return run != b"*" or (before not in "\\/,=" and after not in "/(")


def _close(draft: Draft, waiting: list[_Opener], start: int, run: bytes) -> bool:
    """Three stars stand for one and two, in either order. Otherwise only like closes like."""
    closed = False
    for index in reversed(range(len(waiting))):
        opener = waiting[index]
        if opener.run != run and not (opener.run[0] == run[0] and b"***" in (opener.run, run)):
            continue
        mark = min(opener.run, run)
        inside = opener.start + len(opener.run)
        if not _is_prose(draft.source, inside, start, mark):
            del waiting[index]
            break
        draft.replace(inside - len(mark), inside)
        draft.replace(start, start + len(mark))
        for kind in ("bold", "italic") if mark == b"***" else (_KINDS[mark],):
            draft.mark(inside, start, kind)
        opener.run, run = opener.run[len(mark) :], run[len(mark) :]
        del waiting[index + bool(opener.run) :]
        start, closed = start + len(mark), True
        if not run:
            break
    return closed


def _is_prose(source: bytes, start: int, end: int, mark: bytes) -> bool:
    if mark.startswith(b"_"):
        # One word between underscores is a name, such as __init__ or _missing_.
        return bool(_PHRASE.fullmatch(source, start, end))
    if mark == b"*" and source.count(b"(", start, end) > source.count(b")", start, end):
        return False  # Pointers, as in `*a = (int*)b`.
    is_glob = source.startswith(b"/", start) and source.endswith(b"/", start, end)
    return not is_glob
