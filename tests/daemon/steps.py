"""The steps of a card's life, as the puppets take them. Cards made here belong to General."""

from tests.machine import git, until

FIX = {"fixed": "yes\n"}


async def delegate(pm, title="Fix it", **arguments):
    return await pm.granted("openarms_delegate", title=title, instructions="Make it right.", **arguments)


async def finish(worker, files=None, summary="All done."):
    worker.write(files or {})
    await worker.granted("openarms_report", summary=summary)
    await worker.hook("answer", "Reported.")


async def work(worker, files=None, summary="All done."):
    """Take the next turn, change these files and report. Returns the turn."""
    contract = await worker.next_turn()
    await finish(worker, files, summary)
    return contract


async def review(pm, verdict, card=1, reason="I have looked."):
    """Take the next turn and give a verdict. Returns the turn and the tool's reply."""
    evidence = await pm.next_turn()
    reply = await pm.granted("openarms_review", card=card, verdict=verdict, reason=reason)
    await pm.hook("answer", f"Verdict: {verdict}.")
    return evidence, reply


async def card(rig, number=1, words="", **fields):
    """The card as `board --json` has it, once it has these fields and its text has these words."""
    last = {}

    async def matching():
        last.update(next(card for card in await rig.cards() if card["number"] == number))
        return words in last["text"] and last.items() >= fields.items() and dict(last)

    try:
        return await until(matching)
    except TimeoutError:
        raise AssertionError(f"waited for {words!r} and {fields}, and the card is {last}") from None


async def post(rig, number=1, words="", **fields):
    """The card's message in its lane, once that is up to date."""
    await card(rig, number, words, **fields)
    await rig.lanes_open()

    async def current():
        text = (await card(rig, number))["text"]
        messages = (message for topic in rig.forum.topics for message in rig.from_bot(topic))
        return next((message for message in messages if message.silent and message.text == text), None)

    return await until(current)


async def press(rig, label, number=1, words=""):
    """Tap a button on the card in its lane, once the card has these words."""
    await until(lambda: _offers(rig, label, number, words))
    return await rig.tap(await post(rig, number, words), label)


async def _offers(rig, label, number, words):
    return label in (await post(rig, number, words)).buttons


async def merge(rig, number=1):
    await press(rig, "Merge", number, "you decide whether to merge")


async def story(rig, number=1):
    return (await rig.call("card.show", card=str(number)))["story"]


async def on_branch(rig, path, number=1):
    return git(rig.project, "show", f"{(await card(rig, number))['branch']}:{path}")
