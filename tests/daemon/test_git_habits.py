"""What agents really do in a worktree, and what repositories really hold. Only the work gets merged."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.daemon.steps import FIX, card, delegate, finish, merge, on_branch, review, work
from tests.machine import git, until, write


def commit_in(worker, files):
    worker.write(files)
    git(worker.cwd, "add", "-A")
    git(worker.cwd, "commit", "-qm", "By the worker")


async def begin(rig, pm, worker, **arguments):
    await rig.start()
    await delegate(pm, **arguments)
    await worker.next_turn()


async def land(rig, pm, number=1):
    await review(pm, "accept", number)
    await merge(rig, number)
    await card(rig, number, lane="done")


async def test_a_worker_that_starts_from_an_older_commit_reverts_nothing(rig, pm, builder, repo):
    rig.commit({"mine.txt": "the owner's\n"})
    await begin(rig, pm, builder)
    git(builder.cwd, "switch", "-qc", "my-own", "main~")
    await finish(builder, FIX)
    await land(rig, pm)

    assert git(repo, "show", "--name-status", "--format=") == "A\tfixed"
    assert git(repo, "rev-parse", "my-own") == git(repo, "rev-parse", "main~2")


@pytest.mark.parametrize("command", ["rebase main", "cherry-pick main", "merge main", "am -3 ../owner.patch"])
async def test_a_command_that_stopped_on_a_conflict_loses_nothing_and_is_a_fault(
    rig, pm, builder, repo, command
):
    await begin(rig, pm, builder)
    commit_in(builder, {"app.txt": "worker\n"})
    commit_in(builder, FIX)
    rig.commit({"app.txt": "owner\n"})
    git(repo, "format-patch", "-1", f"--output={builder.cwd.parent / 'owner.patch'}")
    with pytest.raises(AssertionError):
        git(builder.cwd, *command.split())
    await finish(builder)

    await card(rig, words="Conflict markers are left in: app.txt", checks="failed")
    assert await on_branch(rig, "fixed") == "yes"
    await review(pm, "rework")
    await work(builder, {"app.txt": "owner\n"})
    await land(rig, pm)
    assert [(repo / name).read_text() for name in ("app.txt", "fixed")] == ["owner\n", "yes\n"]


async def test_a_rejected_try_does_not_reach_the_history_of_the_base(rig, pm, builder, repo):
    await begin(rig, pm, builder)
    await finish(builder, FIX | {"password.txt": "hunter2\n"})
    await review(pm, "rework")
    await work(builder, {"password.txt": None})
    await land(rig, pm)

    assert "hunter2" not in git(repo, "log", "-p", "main")
    assert "hunter2" in git(repo, "log", "-p", (await card(rig))["branch"])


async def test_what_one_card_ignored_is_not_committed_to_the_next(rig, pm, builder, repo):
    await begin(rig, pm, builder)
    await finish(builder, FIX | {".gitignore": ".env\n", ".env": "KEY=1\n"})
    await review(pm, "accept")
    await delegate(pm, "Second")
    await work(builder, FIX)

    await card(rig, 2, "1 file,")
    assert (builder.cwd / ".env").exists()


async def test_a_folder_as_a_deliverable_does_not_bring_what_git_ignores(rig, pm, builder, repo):
    await begin(rig, pm, builder, deliverables="web/")
    await finish(builder, FIX | {"web/index.html": "", "web/.env.local": "", "web/.venv/lib.py": ""})

    await card(rig, words="Found: web\n2 files,")


async def test_what_setup_changes_is_not_work_and_is_never_in_the_way(rig, pm, builder, repo):
    rig.set_project(
        setup="mkdir -p conf; touch conf/dev.ini; test -f deps.lock || echo new >deps.lock; echo >>app.txt"
    )
    await begin(rig, pm, builder)
    await finish(builder, {"conf/prod.ini": "work\n"})
    await card(rig, words="1 file,")
    assert await on_branch(rig, "conf/prod.ini") == "work"

    rig.commit({"deps.lock": "the owner's\n", "app.txt": "edited\n"})
    await review(pm, "rework")
    await work(builder, FIX)
    await land(rig, pm)
    assert git(repo, "show", "--name-only", "--format=").split() == ["conf/prod.ini", "fixed"]


async def test_a_submodule_that_the_owner_has_moved_stays_moved(rig, pm, builder, repo):
    library = rig.folder / "library"
    git(rig.folder, "init", "-q", "library")
    git(library, "commit", "-qm", "One", "--allow-empty")
    git(repo, "-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library), "lib")
    git(repo, "commit", "-qm", "Add the library")
    await begin(rig, pm, builder)
    git(builder.cwd, "-c", "protocol.file.allow=always", "submodule", "update", "-q", "--init")
    await finish(builder, FIX)
    await land(rig, pm)
    git(repo / "lib", "commit", "-qm", "Two", "--allow-empty")
    git(repo, "commit", "-qam", "Move the library")

    await delegate(pm, "Second")
    await work(builder, {"guide.md": ""})
    assert "⚠" not in (await card(rig, 2, "1 file,"))["text"]


async def test_work_that_the_checks_cannot_vouch_for_needs_the_tap(rig, pm, builder):
    rig.commit({"docs/index.md": "", "api/app.py": ""})
    rig.set_project(path=str(rig.project / "docs"), merge="auto")
    await begin(rig, pm, builder)
    builder.write({"site/page.html": ""})
    git(builder.cwd / "site", "init", "-q")
    await finish(builder, {"../api/app.py": "edited\n"})
    await review(pm, "accept")

    question = await rig.hears("Your decision is needed")
    assert "⚠ Changed outside the project: ../api/app.py" in question
    assert "since it is a repository of its own: docs/site/" in question


async def test_a_python_check_imports_the_card_and_not_an_editable_install(rig, pm, builder):
    rig.commit({"pyproject.toml": "", "src/sums.py": ""})
    venv = rig.folder / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    write(next(venv.glob("lib/*/site-packages")), {"sums.pth": str(rig.project / "src")})
    rig.check(tests=f"{venv}/bin/python -c 'import sums'")
    await begin(rig, pm, builder)
    await finish(builder, {"src/sums.py": "not python"})

    await card(rig, words="tests failed (passed before)")


async def test_checks_see_all_of_a_repository_whose_checkout_is_sparse(rig, pm, builder):
    rig.commit({"web/a": "", "ci/b": ""})
    git(rig.project, "sparse-checkout", "set", "web")
    rig.check(tests="test -f ci/b")
    await begin(rig, pm, builder)
    await finish(builder, {"web/a": "edited\n"})

    await card(rig, words="1 file,", checks="passed")


@pytest.mark.skipif(sys.platform != "linux", reason="other file systems refuse a name that is not text")
async def test_odd_names_and_a_file_that_becomes_a_folder_are_merged(rig, pm, builder, repo):
    names = ["-rf", ":x", "two\nlines", "*", os.fsdecode(b"\xff"), "app.txt/inner"]
    await begin(rig, pm, builder)
    await finish(builder, FIX | {"app.txt": None} | dict.fromkeys(names, "odd\n"))
    await land(rig, pm)

    assert [(repo / name).read_text() for name in names] == ["odd\n"] * len(names)


async def test_files_that_keep_changing_are_put_to_the_owner_and_not_to_the_pm_for_ever(
    rig, pm, builder, repo
):
    await begin(rig, pm, builder)
    await finish(builder, FIX)
    for number in range(3):
        await card(rig, whose_move="pm")
        builder.write({"server.log": str(number)})
        await review(pm, "accept")

    question = await rig.message("builder may have left a program running")
    await rig.settled()
    assert len(pm.turns) == 3
    await rig.tap(question, "Release")
    await land(rig, pm)


async def test_a_card_that_follows_another_starts_from_the_branch_that_has_it(rig, pm, builder, repo):
    await begin(rig, pm, builder)
    await delegate(pm, "Second", after=1)
    await finish(builder, FIX)
    git(repo, "switch", "-qc", "elsewhere")
    await land(rig, pm)

    await builder.next_turn()
    assert (builder.cwd / "fixed").exists()


async def test_a_conflict_that_leaves_no_markers_needs_the_tap(rig, pm, builder, repo):
    rig.set_project(merge="auto")
    await begin(rig, pm, builder)
    commit_in(builder, FIX | {"logo.bin": "\0worker"})
    rig.commit({"logo.bin": "\0owner"})
    with pytest.raises(AssertionError):
        git(builder.cwd, "merge", "main")
    await finish(builder)
    await review(pm, "accept")

    assert "only one side's version: logo.bin" in await rig.hears("Your decision is needed")


async def test_doubts_outlast_rework_until_their_cause_is_gone(rig, pm, builder, repo):
    rig.set_project(setup="touch dev.env")
    await begin(rig, pm, builder)
    commit_in(builder, FIX)
    git(builder.cwd, "init", "-q", "site")
    await finish(builder, {"site/page.html": ""})
    await review(pm, "rework")
    await work(builder, {"more.txt": ""})
    text = (await card(rig, round=2, checks="passed"))["text"]
    assert "of its own: site/\n⚠ Committed, though it was there before the work: dev.env" in text

    await review(pm, "rework")
    await builder.next_turn()
    shutil.rmtree(builder.cwd / "site/.git")
    await finish(builder, {"dev.env": None})
    assert "⚠" not in (await card(rig, round=3, checks="passed"))["text"]


async def test_setups_edits_are_named_kept_and_made_again_for_the_next_card(rig, pm, builder, repo):
    rig.set_project(setup="echo scratch > app.txt")
    await begin(rig, pm, builder)
    await delegate(pm, "Second")
    await finish(builder, FIX)
    await card(rig, words="Changed by setup, and not committed: app.txt\n1 file,")
    await review(pm, "accept")

    await builder.next_turn()
    kept = git(repo, "for-each-ref", "--format=%(refname)", "refs/openarms/set-aside")
    assert git(repo, "show", f"{kept}:app.txt") == (builder.cwd / "app.txt").read_text().strip() == "scratch"
    assert git(repo, "stash", "list") == ""


async def test_a_setup_that_the_work_has_broken_is_the_workers_to_mend(rig, pm, builder, repo):
    rig.set_project(setup="cat app.txt")
    await begin(rig, pm, builder)
    await finish(builder, {"app.txt": None})
    rig.commit({"other.txt": ""})
    await review(pm, "rework")

    assert "setup command failed in your folder" in await builder.next_turn()


async def test_a_late_save_during_the_next_workers_setup_commits_nothing_of_it(rig, pm, repo):
    first, second = (rig.add(name, interrupt_key="esc") for name in ("first", "second"))
    gate = rig.folder / "gate"
    rig.set_project(setup=f"touch early.env; while test -f {gate}; do sleep 0.02; done; touch late.env")
    await begin(rig, pm, first)
    gate.touch()
    await pm.granted("openarms_reassign", card=1)
    await until((second.cwd / "early.env").exists)
    await first.hook("error", "Interrupted.")
    await rig.seat_until("first", lambda seat: seat["idle"])

    async def saved():
        return "SaveWork" not in (await rig.call("work.pending"))["actions"]

    await until(saved)
    gate.unlink()
    await work(second, FIX)
    await card(rig, words="1 file,")


async def test_a_branch_that_the_owner_has_checked_out_is_not_moved_under_them(rig, pm, builder, repo):
    await begin(rig, pm, builder)
    await delegate(pm, "Second")
    await finish(builder, FIX)
    await review(pm, "hold")
    await work(builder, FIX)
    await review(pm, "accept", 2)
    git(repo, "switch", "-q", (await card(rig))["branch"])
    await pm.granted("openarms_review", card=1, verdict="rework", reason="More.")

    question = await rig.message("Switch that to another branch.")
    git(repo, "switch", "-q", "main")
    await rig.tap(question, "Release")
    assert "More." in await builder.next_turn()
