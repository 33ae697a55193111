"""Pictures of screens, compared pixel by pixel with other pictures."""

import os
import random
import shlex
import subprocess
import sys
import tempfile
import unicodedata
from io import BytesIO

import pytest
from PIL import Image, ImageChops

from openarms.picture import render

RED, RESET = "\x1b[38;2;255;0;0m", "\x1b[0m"
NARROW_UNKNOWN, WIDE_UNKNOWN = "\U0010fffd", "\U00020000"
SYMBOLS = "❯›●⏺✻✢✳✶✽⚠⚕✦⎿⏵⧉✓✗…→⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏─│╭╮╰╯┌┐└┘├┤┼━┃═║█▀▐▛▜░▒▓"  # noqa: RUF001


def picture(*rows, columns=80):
    return Image.open(BytesIO(render(rows, columns)), formats=["PNG"]).convert("RGB")


def pixels(*rows, columns=80):
    image = picture(*rows, columns=columns)
    return image.size, image.tobytes()


def inked(image):
    return ImageChops.difference(image, Image.new("RGB", image.size, image.getpixel((0, 0)))).getbbox()


def colours(image):
    return {colour for _, colour in image.getcolors(1 << 24)}


@pytest.mark.parametrize("weight", ["", "\x1b[1m"])
@pytest.mark.parametrize("characters", ["가각갂간한글똠뷁힣ㅋ✅❌🤖", SYMBOLS])
def test_each_character_has_a_shape_of_its_own(characters, weight):
    characters = [*characters, NARROW_UNKNOWN, WIDE_UNKNOWN, " "]
    assert len({pixels(weight + character) for character in characters}) == len(characters)


def test_what_no_font_has_is_a_box():
    assert pixels(NARROW_UNKNOWN) == pixels("\U0010fffc") != pixels(" ")
    assert pixels(WIDE_UNKNOWN) == pixels("\U00020001") != pixels(" ")


@pytest.mark.parametrize(
    ("text", "cells"),
    [("한글", 4), ("🤖", 2), ("⏺⎿", 2), ("e\u0301", 1), ("⚠\ufe0f", 1), ("\u200b", 0), ("ab\t", 8)],
)
def test_what_follows_is_in_the_right_column(text, cells):
    assert inked(picture(text + "█"))[2] == inked(picture(" " * cells + "█"))[2]


def test_korean_in_separate_letters_is_put_together():
    assert pixels(unicodedata.normalize("NFD", "한글")) == pixels("한글")


@pytest.mark.parametrize("rows", [["────"], ["│"] * 4, ["███"] * 3])
def test_lines_and_blocks_have_no_seams(rows):
    image = picture(*rows)
    shape = image.convert("L").crop(inked(image)).point(lambda value: 255 * (value > 100))
    across, down = shape.getprojection()
    assert all(across if shape.width > shape.height else down)


def test_each_attribute_shows():
    codes = ["0", "1", "2", "4", "7", "8", "9", "31", "91", "41", "38;5;208", "48;5;208", "38;2;1;200;3"]
    for text in ("ok", "한글"):
        assert len({pixels(f"\x1b[{code}m{text}") for code in codes}) == len(codes)


def test_reverse_swaps_the_colours():
    assert pixels("\x1b[7;31;44mok ") == pixels("\x1b[34;41mok ")


def test_attributes_carry_across_lines():
    assert pixels(RED + "a", "", "b") == pixels(RED + "a" + RESET, "", RED + "b")
    assert (255, 0, 0) in colours(picture(RED, "█"))
    assert (255, 0, 0) not in colours(picture(RED + RESET, "█"))


@pytest.mark.parametrize(
    ("row", "plain"),
    [
        ("\x1b]8;id=1;https://example.com/m\x1b\\link\x1b]8;;\x1b\\ on", "link on"),
        ("\x1b]8;;https://example.com\x07link\x1b]8;;\x07 on", "link on"),
        ("\x1b[2K\x1b[?25la\x1b(B\x00\x07\rb\x1b", "ab"),
        ("\x1b[58;5;7ma\x1b[58;2;1;7;9mb", "ab"),
        ("\x1b[1;4:3ma", "\x1b[1;4ma"),
        ("\x1b[38;5m\x1b[48;2;1ma", "a"),
        ("\x0elqk\x0flqk", "┌─┐lqk"),
    ],
)
def test_other_escapes_leave_no_trace(row, plain):
    assert pixels(row) == pixels(plain)


def test_only_what_is_empty_is_trimmed():
    rows = ["x" * 50] * 5
    assert pixels(*(row + " " * 100 for row in rows), "", RED + "  ", columns=160) == pixels(*rows)
    assert picture("", *rows).height > picture(*rows).height
    assert picture(*rows, "\x1b[7m ").height > picture(*rows).height
    assert picture(*rows, "x" * 51).width > picture(*rows).width


def test_nothing_is_drawn_beyond_the_pane():
    assert pixels("abc한d", columns=4) == pixels("abc")


@pytest.mark.parametrize(
    ("columns", "rows"), [(1, 0), (1, 1), (500, 1), (1, 200), (160, 50), (213, 105), (500, 200), (900, 300)]
)
def test_any_pane_fits_in_a_telegram_photo(columns, rows):
    width, height = picture(*["M" * columns] * rows, columns=columns).size
    assert width + height <= 10_000
    assert max(width, height) <= 20 * min(width, height)


def test_the_noisiest_screen_is_small_enough():
    chance = random.Random(1)

    def cell():
        ink, ground = (";".join(map(str, chance.randbytes(3))) for _ in range(2))
        return f"\x1b[38;2;{ink};48;2;{ground}m{chance.choice('▒▓@&%8gB')}"

    rows = ["".join(cell() for _ in range(500)) for _ in range(8)]
    assert len(render(rows * 25, 500)) <= 10 * 1024 * 1024


def test_a_real_pane(tmp_path):
    lines = [f"{RED}\x1b[1m안녕 ⏺", f"still red{RESET} \x1b[7mback{RESET} \x1b[2mdim{RESET}"]
    (tmp_path / "screen").write_text("\n".join([*lines, "\x1b(0lqk\x1b(B\n"]), encoding="utf-8")
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "LC_ALL": "C.UTF-8"}
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as folder:
        tmux = ["tmux", "-u", "-f", os.devnull, "-S", f"{folder}/tmux"]

        def run(*arguments):
            return subprocess.check_output([*tmux, *arguments], env=environment, cwd=tmp_path, timeout=20)

        # A terminal answers this question only after it has drawn all that came before.
        ask = r"stty -icanon -echo; printf '\033[6n'; head -c 1 >/dev/null"
        script = f"cat screen; {ask}; {shlex.join(tmux)} wait-for -S drawn; cat >/dev/null"
        run("new-session", "-d", "-x", "60", "-y", "20", "sh", "-c", script)
        try:
            run("wait-for", "drawn")
            rows = run("capture-pane", "-p", "-e").decode().splitlines()
        finally:
            run("kill-server")
    assert len(rows) == 20
    assert pixels(*rows, columns=60) == pixels(*lines, "┌─┐")


def test_the_daemon_starts_without_pillow():
    check = "import sys, openarms.app, openarms.sandbox.forum; sys.exit('PIL' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
