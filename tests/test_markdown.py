import re
import subprocess
import sys
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from telegram import MessageEntity

from openarms.sandbox.forum.text import formatted_text
from openarms.telegram.markdown import Rich, join, opening, render, size, split

URL = "https://example.com/a_b?c=1&d=(2)"


def covered(rich, entity):
    return rich.text.encode("utf-16-le")[2 * entity.offset :][: 2 * entity.length].decode("utf-16-le")


def marked(rich):
    return [(one.type, covered(rich, one), *filter(None, [one.url, one.language])) for one in rich.entities]


def texts(parts):
    return [part.text for part in parts]


def assert_stored_unchanged(part, limit):
    entities = [entity.to_dict() for entity in part.entities]
    sent = [{**entity, "type": str(entity["type"])} for entity in entities]
    text, stored = formatted_text(part.text, sent, too_long="too long", limit=limit)
    assert text == part.text
    assert sorted(sorted(one.items()) for one in stored) == sorted(sorted(one.items()) for one in entities)


@pytest.mark.parametrize(
    "text",
    [
        "  Plain prose,\r\nwith two lines.  \n\n\n\tAnd 한글 😀\n",
        "__init__.py and __main__, _missing_, _a, _b and c_d_",
        "snake_case_names and MAX_SIZE_",
        "List<int> or <b>this</b> &amp; &#42; <https://example.com>",
        "a * b * c, 2*3*4, 2**3**4, (a)*(b)*(c), x[0]*y[1]*z",
        "*.py and *.md, *.py,*.md, src/**/tests/**, **/build/**, test_*.py or *_test.py",
        "f(*args, **kwargs) and g(**kwargs), char *a, **b, (int*)p",
        "SELECT COUNT(*), t.* FROM t /* all */ WHERE a = '*' OR b = '*'",
        "* * * * * run\n*/5 * * * * run",
        "~/a and ~/b, ~5 to ~6, 1~2~3",
        "$5 and $6",
        r"C:\Users\_x\* and \\host\*\share",
        r"^\d+\.\*\[a\]\\(.*)-(.*)$ and .*foo.*",
        "a closing backslash \\\nand another \\",
        "a || b || c",
        "#123 and #tag\n#!/bin/sh",
        "7. seven\n9. nine\n9) again",
        "one\ntwo  \n   three\n\n    indented **code**\n\tmore",
        "```py\nunclosed **fence**\n",
        "````\nshort\n```",
        "[docs]: https://example.com 'Title'\n\nSee [docs] and [them][docs].",
        "A note[^1].\n\n[^1]: Its text.",
        "<!-- a comment -->",
        "[x] done, [ ] not, handlers[0](event)",
        "[a](src/a.py) [b](file:///etc/hosts) [c](javascript:go()) [d](http://localhost:80) [e](#top)",
        '[a](https://example.com "title") [](https://example.com) [b](https://example.com:99999)',
        "[https://bank.example](https://other.example) [10.0.0.1](https://other.example)",
        "[bank.example](https://other.example/bank.example) [x](https://bank.example@other.example)",
        ">>> print(1)\n\n>= 3",
        "- removed\n+ added",
        "key: value\n---\n\n***",
        "#",
        ">",
        "```\n```",
        "```note\n\n```",
        "` `",
        "**\u200b**",
    ],
)
def test_arrives_as_written(text):
    assert render(text) == Rich(text)
    # The same among real Markdown, where no shortcut for plain text applies.
    if text.strip() == text and "\u200b" not in text:
        assert render(f"**Note**\n\n{text}") == Rich(f"Note\n\n{text}", (MessageEntity("bold", 0, 4),))


@pytest.mark.parametrize(
    ("source", "text", "entities"),
    [
        ("😀 **a** *b* ~~c~~", "😀 a b c", [("bold", "a"), ("italic", "b"), ("strikethrough", "c")]),
        ("_two words_", "two words", [("italic", "two words")]),
        ("***a***", "a", [("bold", "a"), ("italic", "a")]),
        ("**a *b***", "a b", [("bold", "a b"), ("italic", "b")]),
        ("***a** b*", "a b", [("italic", "a b"), ("bold", "a")]),
        ("**중요**합니다", "중요합니다", [("bold", "중요")]),
        ('이것은**"인용"**은', '이것은"인용"은', [("bold", '"인용"')]),
        ("**50%**가 **값(x)**을", "50%가 값(x)을", [("bold", "50%"), ("bold", "값(x)")]),
        ("**__init__.py**", "__init__.py", [("bold", "__init__.py")]),
        ("**all *.py files**", "all *.py files", [("bold", "all *.py files")]),
        ("**the **kwargs**", "**the kwargs", [("bold", "kwargs")]),
        ("**docs/**: **C:\\**", "docs/: C:\\", [("bold", "docs/"), ("bold", "C:\\")]),
        ("**a\n\nb** `c`", "**a\n\nb** c", [("code", "c")]),
        ("<div>\n**a**\n</div>", "<div>\na\n</div>", [("bold", "a")]),
        ("`**a**` `` `b` ``", "**a** `b`", [("code", "**a**"), ("code", "`b`")]),
        (
            "## Use `x` in C#\ntext",
            "Use x in C#\ntext",
            [("bold", "Use "), ("code", "x"), ("bold", " in C#")],
        ),
        ("- a\n  * b\n- [x] c", "• a\n  • b\n• [x] c", []),
        ("> a\n>\n> > b\n\nc", "a\n\n> b\n\nc", [("blockquote", "a\n\n> b")]),
        (f"[`main.py`]({URL})", "main.py", [("text_link", "main.py", URL)]),
        (f"![chart]({URL}) Done![1]({URL})", "chart Done!1", [("text_link", x, URL) for x in ("chart", "1")]),
        (f"[example.com]({URL})", "example.com", [("text_link", "example.com", URL)]),
        (f"[bank.`com`]({URL})", f"[bank.com]({URL})", [("code", "com")]),
        ("```py\r\n  a\r\n\r\n*b*\r\n```\r\nc", "  a\n\n*b*\nc", [("pre", "  a\n\n*b*", "py")]),
        ("~~~\na\n~~~", "a", [("pre", "a")]),
        ("1. a\n   ```sh\n   b\n     c\n   ```", "1. a\nb\n  c", [("pre", "b\n  c", "sh")]),
        ("> a\n> ```\n> b\n> ```", "a\nb", [("blockquote", "a\nb"), ("pre", "b")]),
        ("```py title=a.py\nb\n```", "py title=a.py\nb", [("pre", "b")]),
        ("```\na|b\n-|-\n1|2\n```", "a|b\n-|-\n1|2", [("pre", "a|b\n-|-\n1|2")]),
        ("half \ud83d", "half \ufffd", []),
    ],
)
def test_marks_become_entities(source, text, entities):
    rich = render(source)
    assert (rich.text, marked(rich)) == (text, entities)


def test_a_narrow_table_is_aligned_and_keeps_every_cell():
    rich = render("Sums:\n| 이름 | n |\n|---|--:|\n| `a|b` | 100 |\n| **c** \\| d | 2 | more |\n| ✅ |\nEnd")
    grid = "이름     n\n-----  ---  ----\na|b    100\nc | d    2  more\n✅"
    assert (rich.text, marked(rich)) == (f"Sums:\n{grid}\nEnd", [("pre", grid)])


def test_a_wide_table_becomes_a_paragraph_for_each_row():
    long = "far too long for the width of any phone"
    rich = render(f"Name | Note\n--- | ---\na | {long}\nb | [see]({URL}) | more\nc | |")
    assert rich.text == f"Name: a\nNote: {long}\n\nName: b\nNote: see\nmore\n\nName: c\nNote:"
    assert marked(rich)[1:3] == [("bold", "Name: b"), ("text_link", "see", URL)]


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("aaaa bbbb\n\ncc\ndd ee", ["aaaa bbbb", "cc\ndd ee"]),
        ("aaaa bbbb\ncc dd ee", ["aaaa bbbb", "cc dd ee"]),
        ("a\n\nbbbb cccc dddd eeee", ["a\n\nbbbb cccc", "dddd eeee"]),
        ("a bbbbbbbbbbbbbbb", ["a", "b" * 15]),
        ("a " + "b" * 20, ["a " + "b" * 14, "b" * 6]),
        ("a" * 15 + "😀", ["a" * 15, "😀"]),
        ("a" * 10 + "👨‍👩‍👧", ["a" * 10, "👨‍👩‍👧"]),
        ("a" * 10 + "🇰🇷🇺🇸", ["a" * 10 + "🇰🇷", "🇺🇸"]),
        (" \n a \n", ["a"]),
        (" \u200b\n", []),
    ],
)
def test_plain_text_breaks_at_the_best_place(text, parts):
    assert texts(split(Rich(text), 16)) == parts


def test_a_code_block_that_fits_is_not_cut():
    parts = split(render("Some words first\n```py\n  a = 1\n\n  b = 2\n```\nend"), 26)
    assert texts(parts) == ["Some words first", "  a = 1\n\n  b = 2\nend"]
    assert marked(parts[1]) == [("pre", "  a = 1\n\n  b = 2", "py")]


def test_a_long_code_block_goes_on_with_its_language_and_indentation():
    code = "\n".join(f"    print({number}, '😀')" for number in range(600))
    parts = split(render(f"```python\n{code}\n```"))
    assert len(parts) == 4
    assert "\n".join(texts(parts)) == code
    assert [marked(part) for part in parts] == [[("pre", part.text, "python")] for part in parts]


def test_no_entity_is_lost_to_the_cap_on_a_message():
    parts = split(render("\n".join(f"`{number}` and **{number}**" for number in range(120))))
    assert [len(part.entities) for part in parts] == [100, 100, 40]


def test_long_link_targets_are_spread_over_messages():
    parts = split(render(f"[a]({URL}{'x' * 900}) " * 30))
    assert sum(len(part.entities) for part in parts) == 30
    for part in parts:
        assert_stored_unchanged(part, 4096)


def test_joined_parts_keep_their_entities():
    rich = join([render("😀 **a**"), Rich(""), render(f"[b]({URL})")], " 🔹 ")
    assert (rich.text, size(rich)) == ("😀 a 🔹 b", 9)
    assert marked(rich) == [("bold", "a"), ("text_link", "b", URL)]


def test_the_opening_ends_at_a_break():
    start = opening(render("# Result\n\nAll of it passed.\n\n" + "More words. " * 900), 40)
    assert (start.text, marked(start)) == ("Result\n\nAll of it passed.", [("bold", "Result")])
    assert opening(Rich(" "), 40) == Rich("")


def test_plain_text_loads_no_parser():
    check = (
        "import sys; from openarms.telegram.markdown import render, split; split(render('a_b: 한글.'));"
        "assert not {'pyromark', 'wcwidth'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", check], check=True)


@pytest.mark.parametrize("unit", ["> ", "- ", "[", "![", "*a ", "**a *", "`a``", "|", "a|b\n-|-\n"])
def test_deep_nesting_and_long_runs_keep_their_words(unit):
    rich = render(unit * 5000 + "end")
    assert rich.text.endswith("end")
    assert rich.text.count("a") >= 5000 * unit.count("a")


def test_a_huge_table_heading_is_not_repeated_for_every_row():
    table = "h" * 1000 + "|b\n-|-" + "\n1|2" * 1000
    assert render(table) == Rich(table)


PIECES = [
    *["*", "**", "***", "_", "__", "~~", "`", "``", "```", "\n```\n", "\n```py\n", "\n~~~\n", "\\", "|"],
    *[" ", " ", "\n", "\n\n", "\t", "    ", "\r\n", "\n# ", "\n> ", "> ", "\n- ", "- ", "\n7. ", "\n---\n"],
    *["[", "]", "![", "](", ")", f"]({URL})", "](a.py)", "]: ", "<b>", "<!--", "&amp;", '"', "\n-|-\n"],
    *["word", "x", "two words", "한글", "😀", "👨‍👩‍👧", "\u00a0", "\u200b"],
]
soup = st.lists(st.sampled_from(PIECES) | st.sampled_from(PIECES) | st.text(max_size=3), max_size=50).map(
    "".join
)
SHAPES = [
    *["{} {}", "{}\n{}", "{}\n\n{}", " **a{}b** {}", " *a{}b* {}", " `{}` {}", f"[a{{}}]({URL}){{}}"],
    *["\n# {}\n{}", "\n> {}\n> {}", "\n- {}\n  {}", "\n```py\n{}\n```\n{}", "\n|a|b|\n|-|-|\n|{}|{}|\n"],
]
nested = st.recursive(
    st.sampled_from(PIECES),
    lambda inner: st.builds(str.format, st.sampled_from(SHAPES), inner, inner),
    max_leaves=20,
)


def content(text):
    """All but white space and what can be a mark."""
    return re.sub(r"[\s*_~`#>|\\\[\]()!:•-]", "", text)


def seen(text):
    return [character for character in text if character.isalnum() or character in "😀👨*_`|<>&\\[]()#-•"]


@settings(max_examples=300)
@given(soup | nested)
def test_rendering_loses_no_text(source):
    rich = render(source)
    shown = content(rich.text).replace(content(URL), "")
    written = content(source).replace(content(URL), "")
    languages = "".join(entity.language or "" for entity in rich.entities)
    if "|" in source or languages:
        # A wide table repeats its heading, and a block's language moves into its entity.
        assert not Counter(written) - Counter(shown + languages)
    else:
        assert shown == written
    links = sum(entity.url == URL for entity in rich.entities)
    assert links + rich.text.count(URL) >= source.count(URL)
    # A mark goes only where an entity came.
    if not rich.entities and "|" not in source:
        assert re.findall(r"[_~`\\\[\]<&]", rich.text) == re.findall(r"[_~`\\\[\]<&]", source)


@settings(max_examples=300)
@given(soup | nested, st.sampled_from([2, 7, 30, 4096]))
def test_any_markdown_becomes_valid_messages_with_all_its_text(source, limit):
    rich = render(source)
    parts = split(rich, limit)
    for part in parts:
        assert_stored_unchanged(part, limit)
    assert seen("".join(texts(parts))) == seen(rich.text)
    for kind in {entity.type for entity in rich.entities}:
        after = "".join(text for part in parts for name, text, *_ in marked(part) if name == kind)
        assert seen(after) == seen("".join(text for name, text, *_ in marked(rich) if name == kind))
    assert opening(rich, limit) == (parts[0] if parts else Rich(""))
