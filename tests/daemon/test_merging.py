"""The merge is built and checked aside. The owner's checkout changes once, by a fast-forward."""

import pytest

from tests.daemon.steps import FIX, card, delegate, finish, merge, post, press, review, story, work
from tests.machine import git, until, write


async def accepted(rig, pm, builder, files=FIX):
    await rig.start()
    await delegate(pm)
    await work(builder, files)
    await review(pm, "accept")
    return await rig.message("Your decision is needed")


async def test_an_accepted_card_is_merged_by_the_owners_tap_and_no_sooner(rig, pm, builder, repo):
    git(rig.folder, "init", "-q", "--bare", "remote.git")
    rig.set_project(after_merge="git push -q ../remote.git main")
    write(repo, {"app.txt": "my own edit\n"})
    question = await accepted(rig, pm, builder)
    await rig.settled()

    assert question.text == (
        "Your decision is needed.\n\nFix it\nbuilder · round 1\nSays: All done.\n"
        "Checked: tests passed (failed before).\n1 file, +1 −0\nNext: you decide whether to merge."
    )
    assert (question.silent, question.buttons[:4]) == (False, ["Merge", "Rework", "Hold", "Diff"])
    assert not (repo / "fixed").exists()

    await rig.tap(question, "Merge")
    await rig.hears("“Fix it” is merged into main.")
    await rig.shows("Done", "Merged into main.")
    await rig.settled()
    assert git(repo, "status", "--short") == "M app.txt"
    assert git(rig.folder / "remote.git", "show", "main:fixed") == "yes"
    await rig.forum.until(lambda: not rig.forum.message(question.id).buttons)
    assert await rig.tap(question, "Merge") == "That no longer applies."


async def test_diff_sends_a_patch_that_git_applies(rig, pm, builder, repo):
    await rig.tap(await accepted(rig, pm, builder, FIX | {"app.txt": "하나\ntwo\nthree\n"}), "Diff")
    document = await rig.forum.until(lambda: next((m.document for m in rig.from_bot() if m.document), None))
    (rig.folder / document.name).write_bytes(document.content)
    git(repo, "apply", rig.folder / document.name)

    assert document.name.endswith(".patch")
    assert [(repo / name).read_text() for name in ("fixed", "app.txt")] == ["yes\n", "하나\ntwo\nthree\n"]


async def test_auto_merges_without_a_tap_and_tells_of_a_failed_after_merge(rig, pm, builder, repo):
    rig.set_project(merge="Auto", after_merge="echo no remote; false")
    await rig.start()
    await delegate(pm)
    await work(builder, FIX)
    await review(pm, "accept")

    await rig.hears("is merged, but the after_merge command failed. no remote")
    await card(rig, words="⚠ The after_merge command failed.", lane="done")
    assert (repo / "fixed").exists()


@pytest.mark.parametrize(
    "name", ["app.txt", "fixed", "secrets.local"], ids=["edited", "untracked", "ignored"]
)
async def test_a_merge_that_would_overwrite_a_local_file_is_refused(rig, pm, builder, repo, name):
    await rig.start()
    await delegate(pm, deliverables=name)
    await work(builder, FIX | {name: "the worker's\n"})
    await review(pm, "accept")
    write(repo, {name: "mine\n"})
    before = git(repo, "rev-parse", "main")
    await merge(rig)

    question = await rig.message("you clear the way in main and tap Merge again")
    assert name in question.text
    assert ((repo / name).read_text(), git(repo, "rev-parse", "main")) == ("mine\n", before)
    git(repo, "stash", "-q", "--all")
    await rig.tap(question, "Merge")
    await card(rig, lane="done")
    assert (repo / name).read_text() == "the worker's\n"


async def test_a_conflict_goes_back_to_the_worker_as_rework(rig, pm, builder, repo):
    question = await accepted(rig, pm, builder, FIX | {"app.txt": "worker\ntwo\nthree\n"})
    rig.commit({"app.txt": "owner\ntwo\nthree\n"})
    await rig.tap(question, "Merge")

    assert "It conflicts with main in: app.txt" in await rig.hears("has gone back to its worker")
    assert "Resolve the conflicts in app.txt" in await work(builder, summary="Resolved, I say.")
    assert git(repo, "status", "--short") == ""
    assert "a merge conflict is unresolved (app.txt)" in (await review(pm, "rework"))[0]
    await work(builder, {"app.txt": "owner and worker\ntwo\nthree\n"})
    await review(pm, "accept")
    await merge(rig)

    await card(rig, lane="done", round=3)
    assert (repo / "app.txt").read_text() == "owner and worker\ntwo\nthree\n"
    assert "The merge had conflicts: app.txt" in await story(rig)


async def test_work_that_fails_only_together_with_the_base_is_not_merged(rig, pm, builder, repo):
    rig.check(tests="test -f fixed && ! ls clash")
    question = await accepted(rig, pm, builder)
    rig.commit({"clash": ""})
    await rig.tap(question, "Merge")

    assert "Merged with the base branch: OpenArms ran the check “tests”" in await builder.next_turn()
    assert ((builder.cwd / "clash").exists(), (repo / "fixed").exists()) == (True, False)


async def test_a_check_that_the_base_has_mended_passes_on_rework_and_not_to_the_works_credit(
    rig, pm, builder, repo
):
    await rig.start()
    await delegate(pm)
    await work(builder, {"guide.md": "Unrelated.\n"})
    await card(rig, checks="failed")
    rig.commit(FIX)
    await review(pm, "rework")
    await work(builder)

    await card(rig, words="Checked: tests passed.\nThat passed before the work too")
    await card(rig, words="1 file,")


async def test_a_base_that_moves_during_the_check_is_merged_and_checked_again(rig, pm, builder, repo):
    gate, log = rig.folder / "gate", rig.folder / "log"
    rig.check(tests=f"ls >> {log}; while test -f {gate}; do sleep 0.02; done")
    question = await accepted(rig, pm, builder)
    log.unlink()
    gate.touch()
    await rig.tap(question, "Merge")
    await until(log.exists)
    rig.commit({"later.txt": ""})
    gate.unlink()

    await card(rig, lane="done")
    assert "later.txt" in log.read_text()
    assert git(repo, "ls-files").split() == [".gitignore", "app.txt", "fixed", "later.txt"]


async def test_a_crash_during_the_merge_merges_once(rig, pm, builder, repo):
    gate, entered = rig.folder / "gate", rig.folder / "entered"
    rig.check(tests=f"while test -f {gate}; do touch {entered}; sleep 0.02; done")
    question = await accepted(rig, pm, builder)
    rig.commit({"other.txt": ""})
    gate.touch()
    await rig.tap(question, "Merge")
    await until(entered.exists)
    await rig.kill()
    gate.unlink()
    await rig.start()

    await rig.hears("“Fix it” is merged into main.")
    assert git(repo, "log", "--format=%s").splitlines() == ["Fix it", "By the owner", "By the owner"]


async def test_a_base_that_is_not_checked_out_moves_and_the_checkout_does_not(rig, pm, builder, repo):
    git(repo, "switch", "-qc", "my-feature")
    rig.set_project(base="main")
    await rig.tap(await accepted(rig, pm, builder), "Merge")

    await card(rig, lane="done")
    assert git(repo, "show", "main:fixed") == "yes"
    assert (git(repo, "branch", "--show-current"), (repo / "fixed").exists()) == ("my-feature", False)


async def test_a_card_that_comes_after_another_waits_for_its_merge(rig, pm, builder, tester, repo):
    await rig.start()
    await delegate(pm, "First")
    for after, cause in (("Second", "that is a cycle"), ("Third", "delegated before it")):
        assert cause in await pm.refused("openarms_delegate", title="Second", instructions="x", after=[after])
    await delegate(pm, "Second", after=["first"], seat="tester")
    await work(builder, FIX)
    await review(pm, "accept")
    await rig.settled()
    await card(rig, 2, "it starts when this is done: First", lane="intake")

    await merge(rig)
    await tester.next_turn()
    assert (tester.cwd / "fixed").exists()


async def test_a_card_whose_dependency_is_archived_unfinished_is_put_to_the_owner(rig, pm, builder, repo):
    await rig.start()
    await delegate(pm, "First")
    await delegate(pm, "Second", after=1)
    await builder.next_turn()
    await pm.granted("openarms_archive", card="First")

    await rig.tap(await rig.message("to go on without “First”, which was archived unfinished"), "Release")
    assert "Card: Second" in await builder.next_turn()


async def test_rework_by_button_asks_what_should_change_and_the_reply_leads(rig, pm, builder, repo):
    await rig.tap(await accepted(rig, pm, builder), "Rework")
    await rig.reply(await rig.message("you say what should change"), "Use tabs.")

    assert "Card: Fix it\n\nThe owner says:\nUse tabs." in await builder.next_turn()
    await finish(builder, {"fixed": "\tyes\n"})
    await press(rig, "Merge", words="round 2\nSays: All done.\nChecked")
    assert "Diff" in (await post(rig, lane="done")).buttons
    assert (repo / "fixed").read_text() == "\tyes\n"
