"""How entities may nest. Their offsets and links are tested with the messages."""

import pytest

TEXT = "0123456789"


def span(kind, start, end, url="https://example.com"):
    return {"type": kind, "offset": start, "length": end - start} | (
        {"url": url} if kind == "text_link" else {}
    )


@pytest.mark.parametrize(
    ("sent", "kept"),
    [
        ([("bold", 0, 5), ("italic", 3, 8), ("code", 4, 9)], ["bold", "italic", "code"]),
        ([("code", 0, 5), ("text_link", 5, 10), ("blockquote", 0, 10)], ["blockquote", "code", "text_link"]),
        ([("pre", 0, 10), ("blockquote", 0, 10)], ["blockquote", "pre"]),
        ([("blockquote", 0, 10), ("expandable_blockquote", 2, 5)], ["blockquote"]),
        ([("text_link", 0, 10), ("code", 2, 5)], ["text_link"]),
        ([("text_link", 0, 5), ("code", 0, 5)], ["code"]),
    ],
)
async def test_forbidden_nesting_is_dropped(forum, call, sent, kept):
    await call("sendMessage", text=TEXT, entities=[span(*entity) for entity in sent])
    assert [entity["type"] for entity in forum.messages()[0].entities] == kept


async def test_partial_overlaps_and_too_much_link_are_refused(refusal):
    overlap = [span("blockquote", 0, 5), span("code", 3, 8)]
    assert "partly overlap" in await refusal("sendMessage", text=TEXT, entities=overlap)
    links = [span("text_link", n, n + 1, "https://example.com/" + "x" * 1000) for n in range(10)]
    assert await refusal("sendMessage", text=TEXT, entities=links) == "ENTITIES_TOO_LONG"
