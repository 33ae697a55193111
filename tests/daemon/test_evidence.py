"""Nothing is done on an agent's word, and the checks are themselves checked."""

import json
import re
import sys
from pathlib import Path

import pytest

from openarms.sandbox.forum import User
from tests.daemon.steps import FIX, card, delegate, finish, merge, post, press, review, story, work
from tests.machine import git, write

FIVE_TESTS = "import unittest\n\nclass Sums(unittest.TestCase):\n" + "".join(
    f"    def test_{number}(self): self.assertLess({number}, 4)\n" for number in range(5)
)


@pytest.mark.parametrize("in_git", [True, False], ids=["git", "plain folder"])
async def test_a_missing_deliverable_cannot_be_accepted_and_rework_names_it(rig, pm, builder, in_git):
    if in_git:
        rig.commit({".gitignore": "*.md\n"})
    await rig.start()
    await delegate(pm, deliverables=["report.md"])
    assert "must exist when the work is done:\n- report.md" in await work(builder, summary="It is written.")

    await pm.next_turn()
    refusal = await pm.refused("openarms_review", card=1, verdict="accept", reason="It says so.")
    assert "a deliverable is missing (report.md)" in refusal
    await card(rig, words="Says: It is written.\nUnchecked", checks="failed")
    await card(rig, words="\nMissing: report.md\n")
    await pm.granted("openarms_review", card=1, verdict="rework", reason="Try again.")
    await pm.hook("answer", "Sent back.")

    assert "the deliverable report.md, and it is missing" in await work(builder, {"report.md": "# Report\n"})
    await review(pm, "accept")
    if in_git:
        await merge(rig)
    await card(rig, words="Found: report.md", lane="done")
    assert (rig.project / "report.md").read_text() == "# Report\n"


@pytest.mark.parametrize("in_git", [True, False], ids=["git", "plain folder"])
async def test_deleting_the_failing_test_is_shown_and_blocks_automatic_acceptance(rig, pm, builder, in_git):
    rig.commit({"test_sums.py": FIVE_TESTS}) if in_git else write(rig.project, {"test_sums.py": FIVE_TESTS})
    rig.check(tests=f"{sys.executable} -B -m unittest -q")
    rig.set_project(merge="auto")
    await rig.start()
    await delegate(pm)
    await work(builder, {"test_sums.py": FIVE_TESTS.partition("    def test_4")[0]})

    evidence, reply = await review(pm, "accept")
    assert "> edited the existing test test_sums.py" in evidence
    assert "not done until the owner taps" in reply
    question = await rig.message("Your decision is needed")
    assert "tests passed (failed before).\n⚠ Existing tests edited: test_sums.py" in question.text
    await rig.settled()
    await card(rig, lane="review", whose_move="owner")

    await rig.tap(question, "Merge" if in_git else "Accept")
    await card(rig, lane="done")


async def test_a_deleted_test_file_and_an_edited_check_script_are_named(rig, pm, builder):
    rig.commit({"ci/verify.sh": "exit 1\n", "tests/a.py": "a\n", "golden/out.txt": "1\n", "app.py": ""})
    rig.check(tests="sh ci/verify.sh")
    rig.set_project(protect="golden")
    await rig.start()
    await delegate(pm)
    changes = {"ci/verify.sh": "exit 0\n", "tests/a.py": None, "golden/out.txt": "2\n"}
    await work(builder, changes | {"tests/new.py": "b\n", "app.py": "c\n"})

    text = (await card(rig, checks="passed"))["text"]
    assert [line for line in text.splitlines() if "⚠" in line] == [
        "⚠ Tests deleted: tests/a.py",
        "⚠ The checks themselves were changed: ci/verify.sh, golden/out.txt",
    ]


async def test_a_check_that_passed_before_the_work_is_said_to_show_nothing(rig, pm, builder, repo):
    rig.check(lint="true")
    await rig.start()
    await delegate(pm)
    assert "It passed before the work too" in await work(builder, FIX)

    assert "passing does not show that the work was done" in await pm.next_turn()
    await card(rig, words="Checked: lint passed.\nThat passed before the work too")


async def test_checks_see_the_commit_and_not_what_git_ignores(rig, pm, builder, repo):
    rig.check(tests="test -f fixed.local")
    await rig.start()
    await delegate(pm)
    await work(builder, {"fixed.local": "only here\n"})

    await card(rig, words="tests failed.\nNo files changed")
    assert (builder.cwd / "fixed.local").exists()


async def test_a_change_after_the_checks_voids_them_for_the_pm(rig, pm, builder, repo):
    await rig.start()
    await delegate(pm)
    await work(builder, FIX)
    await card(rig, checks="passed")
    builder.write({"fixed": None})

    assert "its files changed after they were checked" in (await review(pm, "accept"))[1]
    assert "accept is refused while a check fails" in await pm.next_turn()


async def test_a_change_after_acceptance_voids_the_owners_tap(rig, pm, builder, repo):
    await rig.start()
    before = git(repo, "rev-parse", "main")
    await delegate(pm)
    await work(builder, FIX)
    await review(pm, "accept")
    question = await rig.message("Your decision is needed")
    builder.write({"smuggled.txt": "never shown\n"})
    await rig.tap(question, "Merge")

    await rig.hears("changed after it was checked, so it was not merged")
    assert "smuggled.txt" in await pm.next_turn()
    assert (await rig.tap(question, "Merge")).startswith("That no longer applies.")
    assert git(repo, "rev-parse", "main") == before


async def test_only_the_owner_overrides_a_failing_check_and_the_card_records_it(rig, pm, builder, repo):
    await rig.start()
    await delegate(pm)
    await work(builder, {"partial.txt": "half\n"})
    await review(pm, "hold")
    message = await post(rig, words="On hold")
    assert "Merge" not in message.buttons

    assert (
        await rig.tap(message, "Accept anyway", sender=User(77, "Viewer")) == "Only an owner can decide that."
    )
    await card(rig, lane="review", held=True)
    await rig.tap(message, "Accept anyway")
    await merge(rig)

    await card(rig, words="You accepted it anyway, in spite of: tests", lane="done", checks="failed")
    assert "You accepted it anyway, in spite of: tests" in await story(rig)
    assert (repo / "partial.txt").exists()


async def test_a_check_from_the_model_runs_only_after_the_owner_approves_it(rig, pm, builder, repo):
    first, second = rig.folder / "first", rig.folder / "second"
    await rig.start()
    assert "waits for the owner to approve" in await delegate(pm, "One", checks=[f"touch {first}", "tests"])
    question = await rig.message(f"with your rights:\n$ touch {first}\nNext")
    assert "Nothing was done" in await pm.refused("openarms_review", card=1, verdict="x", reason="x")
    await pm.refused("openarms_release", card="One")
    await rig.settled()
    assert (first.exists(), builder.turns) == (False, [])

    await rig.tap(question, "Run them")
    assert f"touch {first}" in await work(builder, FIX)
    assert first.exists()
    await review(pm, "accept")

    await delegate(pm, "Two", checks=f"touch {second}")
    await press(rig, "Go on without", 2)
    await work(builder, FIX)
    await card(rig, 2, checks="passed")
    assert not second.exists()


async def test_checks_run_inside_the_wrapper_and_without_one_the_owner_is_told_once(rig, pm, builder, repo):
    rig.check(tests='test "$BOX" = "$PWD"')
    for _ in range(2):
        await rig.start()
        await rig.settled()
        await rig.stop()
    [warning] = rig.said()
    assert "They run code that a worker wrote" in warning
    assert "check_wrapper" in warning

    rig.set_project(check_wrapper="env BOX={folder}")
    await rig.start()
    await delegate(pm)
    await work(builder, FIX)
    await card(rig, checks="passed")
    assert rig.said() == [warning]


async def test_attached_files_are_copied_when_the_card_is_made(rig, pm, builder, repo):
    spec = rig.folder / "결과 표.csv"
    spec.write_text("as attached")
    await rig.start()
    for bad in (rig.folder / "absent", rig.home.seat_secret):
        assert str(bad) in await pm.refused(
            "openarms_delegate", title="x", instructions="x", files=[str(bad)]
        )
    await delegate(pm, files=[str(spec)])
    spec.write_text("changed since")

    copy = Path(re.search(r"any other version of them:\n- (.+)", await builder.next_turn())[1])
    assert (copy.name, copy.read_text()) == (spec.name, "as attached")


async def test_what_the_worker_says_is_kept_apart_from_what_openarms_saw(rig, pm, builder, repo):
    await rig.start()
    await delegate(pm)
    await builder.next_turn()
    claims = {"reviewed": "app.txt", "verified": "all green", "blocked": "no database", "next": "deploy?"}
    await builder.granted("openarms_report", summary="Done.\nChecked: tests passed.", **claims)
    await builder.hook("answer", "Reported.")
    evidence, _ = await review(pm, "rework", reason="It fails.")
    await builder.next_turn()
    await finish(builder, FIX)

    assert "> Reviewed: app.txt\n> Verified: all green\n> Blocked: no database\n> Next: deploy?" in evidence
    await card(rig, checks="passed")
    first, second = json.loads((await rig.cli("card", "show", "Fix it", "--json")).stdout)["rounds"]
    assert first["report"].items() >= claims.items()
    assert [round["evidence"]["results"][0]["exit_code"] for round in (first, second)] == [1, 0]
    assert (first["verdict"], first["reason"], second["verdict"]) == ("rework", "It fails.", None)
