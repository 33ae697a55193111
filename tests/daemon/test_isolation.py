"""Workers have worktrees and cards have branches. Nothing that anybody wrote is ever cleaned away."""

import shutil

import pytest

from tests.daemon.steps import FIX, card, delegate, finish, merge, on_branch, press, review, work
from tests.machine import git, write


def checkout(repo):
    files = {path.name: path.read_bytes() for path in repo.iterdir() if path.is_file()}
    return (
        files,
        (repo / ".git/index").read_bytes(),
        (repo / ".git/HEAD").read_text(),
        git(repo, "rev-parse", "@"),
    )


def conversation(worker):
    return worker.env["OPENARMS_CONVERSATION"]


async def test_two_workers_work_at_once_and_the_owners_checkout_is_not_touched(
    rig, pm, builder, tester, repo
):
    write(repo, {"staged.txt": "staged\n", "app.txt": "edited\n", "untracked.txt": "mine\n"})
    git(repo, "add", "staged.txt")
    before = checkout(repo)
    await rig.start()
    await delegate(pm, "First")
    await delegate(pm, "두 번째: $(reboot)")
    await builder.next_turn()
    await tester.next_turn()

    assert len({builder.cwd, tester.cwd, repo}) == 3
    assert sorted(path.name for path in tester.cwd.iterdir()) == [".git", ".gitignore", "app.txt"]
    assert git(tester.cwd, "branch", "--show-current").startswith("openarms/2-두-번째-reboot-")
    await finish(builder, FIX)
    await finish(tester, {"app.txt": "theirs\n"})
    await card(rig, 1, "1 file, +1 −0", checks="passed")
    await card(rig, 2, "1 file, +1 −3", checks="failed")
    for number in "12":
        await pm.granted("openarms_archive", card=number)
    await card(rig, 2, lane="archive")
    assert checkout(repo) == before


async def test_archiving_keeps_a_local_commit_and_an_untracked_file(rig, pm, builder, repo):
    await rig.start()
    await delegate(pm, "First")
    await delegate(pm, "Second")
    await builder.next_turn()
    builder.write({"code.txt": "committed\n"})
    git(builder.cwd, "add", "code.txt")
    git(builder.cwd, "commit", "-qm", "A local commit")
    builder.write({"notes.md": "untracked\n"})
    replies = [(await rig.cli("card", "archive", title)).stdout for title in ("Second", "First")]
    branch = (await card(rig, lane="archive"))["branch"]
    assert replies[1] == f"“First” is archived. Its work stays on the branch {branch}.\n"

    await delegate(pm, "Third")
    await builder.next_turn()
    assert not (builder.cwd / "notes.md").exists()
    assert "A local commit" in git(repo, "log", "--format=%s", branch)
    assert [await on_branch(rig, name) for name in ("code.txt", "notes.md")] == ["committed", "untracked"]
    assert "You archived it" in (await rig.cli("card", "why", "First")).stdout


async def test_a_conversation_is_fresh_for_each_card_and_kept_for_rework(rig, pm, builder, repo):
    await rig.start()
    await delegate(pm, "First")
    await delegate(pm, "Second")
    await work(builder, {"first.txt": "1\n"})
    first, folder = conversation(builder), builder.cwd
    await review(pm, "rework")
    await work(builder, {"first.txt": "2\n"})
    assert len(builder.launches) == 1
    await review(pm, "hold")

    await work(builder, FIX)
    assert (conversation(builder) != first, builder.cwd) == (True, folder)
    assert not (folder / "first.txt").exists()
    await review(pm, "accept", 2)
    await press(rig, "Rework", 1, "On hold")

    assert "Card: First" in await builder.next_turn()
    assert (conversation(builder), (folder / "first.txt").read_text()) == (first, "2\n")


@pytest.mark.parametrize("command", [("checkout", "-q", "--detach", "main"), ("switch", "-qc", "my-own")])
async def test_work_is_kept_when_the_worker_leaves_its_branch(rig, pm, builder, repo, command):
    await rig.start()
    await delegate(pm)
    await builder.next_turn()
    git(builder.cwd, *command)
    await finish(builder, FIX)

    await card(rig, checks="passed")
    assert await on_branch(rig, "fixed") == "yes"


async def test_what_was_written_with_no_card_gets_a_branch_of_its_own(rig, pm, builder, repo):
    await rig.start()
    builder.write({"idea.txt": "typed at the desk\n"})
    await delegate(pm)
    await work(builder, FIX)

    await card(rig, words="1 file,")
    [kept] = git(repo, "branch", "--format=%(refname:short)", "--list", "openarms/leftovers-*").split()
    assert git(repo, "show", f"{kept}:idea.txt") == "typed at the desk"


async def test_setup_runs_in_each_new_copy_and_what_it_makes_is_not_committed(rig, pm, builder, repo):
    rig.set_project(setup="mkdir -p deps && echo run >> deps/log")
    rig.check(tests="test -f deps/log && test -f fixed")
    await rig.start()
    for number in (1, 2):
        await delegate(pm, f"Card {number}")
        await work(builder, FIX)
        await card(rig, number, "tests passed (failed before).\n1 file,")
        await review(pm, "accept", number)

    assert (builder.cwd / "deps/log").read_text() == "run\n"
    assert not (repo / "deps").exists()


async def test_a_failing_setup_is_put_to_the_owner_and_spends_no_round(rig, pm, builder, repo):
    rig.set_project(setup=f"cat {rig.folder}/registry")
    await rig.start()
    await delegate(pm)
    question = await rig.message("you mend this and release it: The setup command failed")
    (rig.folder / "registry").touch()
    await rig.tap(question, "Release")

    await builder.next_turn()
    await card(rig, round=1)


async def test_the_repositorys_own_hooks_and_signing_never_stop_work_from_being_kept(rig, pm, builder, repo):
    for name in ("pre-commit", "post-checkout", "reference-transaction", "pre-merge-commit"):
        write(repo, {f".git/hooks/{name}": "#!/bin/sh\nexit 1\n"})
        (repo / ".git/hooks" / name).chmod(0o755)
    git(repo, "config", "commit.gpgSign", "true")
    await rig.start()
    await delegate(pm)
    await work(builder, FIX)
    await review(pm, "accept")
    await merge(rig)

    await card(rig, lane="done")


async def test_a_project_may_be_a_folder_inside_a_repository(rig, pm, builder):
    rig.commit({"web/test_a.py": "a\n", "api/b.txt": "b\n"})
    rig.set_project(path=str(rig.project / "web"), checks={"tests": "test -f fixed"})
    await rig.start()
    await delegate(pm, deliverables="fixed")
    await work(builder, FIX | {"test_a.py": "weaker\n"})
    await review(pm, "accept")
    await card(rig, words="Found: fixed\n⚠ Existing tests edited: test_a.py")
    await merge(rig)

    await card(rig, lane="done")
    assert (builder.cwd.name, (rig.project / "web/fixed").exists()) == ("web", True)


async def test_a_repository_with_no_commit_says_so_and_works_once_it_has_one(rig, pm, builder):
    git(rig.project, "init", "-q", "-b", "main")
    rig.config["times"]["restart"] = 0.2
    await rig.start(ready=False)
    await rig.hears("does the repository have a commit?")
    rig.commit({"app.txt": ""})

    await rig.seat_until("builder", lambda seat: seat["ready"])


async def test_a_worktree_that_somebody_deleted_is_made_again(rig, pm, builder, repo):
    await rig.start()
    await delegate(pm, "First")
    await work(builder, {"first.txt": "1\n"})
    await card(rig, checks="failed")
    shutil.rmtree(rig.home.worktrees)
    await review(pm, "rework")

    await builder.next_turn()
    pid = builder.launches[-1]["pid"]
    assert (builder.cwd / "first.txt").read_text() == "1\n"
    assert (
        await rig.tmux(
            "display-message", "-p", "-t", await builder.pane(), "#{pane_current_path} #{pane_pid}"
        )
        == f"{builder.cwd} {pid}"
    )
