"""A card's life, in a plain folder and in git. The check is `true`, so its own time is left out."""

import time
from collections import defaultdict

from tests.bench.timing import hangul, new_rig, report, sent, timed, tools_of, words
from tests.machine import git, write


async def in_place():
    async with new_rig() as rig:
        pm = rig.add("pm", "echo")
        rig.add("builder", "echo")
        rig.check(tests="true")
        await rig.start()
        await rig.lanes_open()
        async with tools_of(pm) as call:

            async def contract(size):
                evidence = sent(rig, "re: Card")
                await call("openarms_delegate", title=words(20), instructions=hangul(size))
                return await evidence

            await timed("openarms-hook, whole process", 50, lambda: pm.hook("ready"))
            await timed("Delegate to the PM's word, in place, 200 characters", 10, lambda: contract(200))
            await timed("Delegate to the PM's word, in place, 21 KB", 10, lambda: contract(7000))
            await timed(
                "openarms_schedule over MCP",
                40,
                lambda: call("openarms_schedule", prompt=words(200), cron="0 9 1 1 *"),
            )

        async def stop():
            stopped = sent(rig, "slow has stopped")
            rig.forum.say("/stop")
            return await stopped

        slow = rig.add("slow", cwd=str(rig.folder))
        await rig.stop()
        await rig.start()
        await rig.command("/seat slow")
        seconds = []
        for _ in range(10):
            rig.forum.say(words(40))
            await slow.next_turn()
            start = time.perf_counter()
            seconds.append(await stop() - start)
        report("/stop to its confirmation, with a relaunch", seconds)


async def in_git(files):
    async with new_rig() as rig:
        pm, builder = rig.add("pm", "echo"), rig.add("builder")
        write(rig.project, {f"src/{number % 200}/{number}.txt": words(1000) for number in range(files)})
        rig.commit({"README": ""})
        git(rig.project, "add", ".")
        git(rig.project, "commit", "-qm", "Add the files")
        rig.check(tests="true")
        await rig.start()
        await rig.lanes_open()
        seconds = defaultdict(list)

        async def step(name, begin, end):
            start = time.perf_counter()
            await begin
            await end
            seconds[name].append(time.perf_counter() - start)

        async with tools_of(pm) as call:
            for number in range(1, 11):
                delegation = call("openarms_delegate", title=f"Card {number}", instructions=words(200))
                await step("Delegate to the worker's turn", delegation, builder.next_turn())
                builder.write({f"src/new/{number}-{name}.txt": words(1000) for name in range(5)})
                evidence = sent(rig, "re: Card")
                await step("Worker's answer to the PM's word", builder.hook("answer", "Done."), evidence)
                await rig.settled()
                earlier = rig.from_bot()[-1]
                verdict = call("openarms_review", card=number, verdict="accept", reason="Fine.")
                await step("Accept to the Merge button", verdict, sent(rig, "Your decision"))
                question = await rig.message("Your decision", after=earlier)
                await step("Diff tap to the file", rig.tap(question, "Diff"), sent(rig, "", "sendDocument"))
                await step(
                    "Merge tap to merged", rig.tap(question, "Merge"), sent(rig, f"“Card {number}” is")
                )
        for name, samples in seconds.items():
            report(f"{name}, git, {files:,} files", samples)
