"""What scripts/bench runs: the real daemon, tmux, hook processes and local forum, with an instant agent."""

import argparse
import asyncio
import os
import platform
import sys

from tests.bench import asks, boards, cards, forum, turns


async def main():
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parts = ("turns", "cards", "boards", "asks", "forum", "budget", "seats")
    parser.add_argument("--only", choices=parts, help="run one part")
    chosen = parser.parse_args().only
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores\n")
    print(f"{'':<66}{'n':>5}{'p50 ms':>9}{'p95 ms':>9}")
    targets = []
    if chosen in (None, "turns"):
        targets.append(("Round trip, p50 ms", await turns.conversation(100), 65))
    if chosen in (None, "cards"):
        await cards.in_place()
        for files in (20, 20_000):
            await cards.in_git(files)
    if chosen in (None, "boards"):
        statuses, listings = zip(*[await boards.measure(*size) for size in boards.SIZES], strict=True)
        targets += [("/status, p50 ms", max(statuses), 50), ("openarms board, p50 ms", max(listings), 400)]
    if chosen in (None, "asks"):
        await asks.approvals(20)
        await asks.busy_seats(20)
    if chosen in (None, "forum"):
        await forum.traffic(30)
    if chosen in (None, "budget"):
        answers, floods, lags = zip(
            *await asyncio.gather(*map(forum.busy_board, ("auto", "tap"))), strict=True
        )
        targets += [("An answer beside a busy board, p95 ms", max(answers), 1500), ("429s", sum(floods), 0)]
        targets.append(("The busy board's lag, ms", max(lags) * 1000, 120_000))
    if chosen in (None, "seats"):
        await turns.thirty_seats(50, 60)
    print()
    for name, figure, target in targets:
        print(f"{name}: {figure:,.1f}. The target is at most {target:,}.")
    return any(figure > target for _, figure, target in targets)


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
