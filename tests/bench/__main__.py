"""What scripts/bench runs: the real daemon, tmux, hook processes and local forum, with an instant agent."""

import argparse
import asyncio
import os
import platform
import sys

from tests.bench import asks, boards, cards, turns


async def main():
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parts = ("turns", "cards", "boards", "asks", "seats")
    parser.add_argument("--only", choices=parts, help="run one part")
    chosen = parser.parse_args().only
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores\n")
    print(f"{'':<66}{'n':>5}{'p50 ms':>9}{'p95 ms':>9}")
    targets = []
    if chosen in (None, "turns"):
        targets.append(("Round trip", await turns.conversation(100), 65))
    if chosen in (None, "cards"):
        await cards.in_place()
        for files in (20, 20_000):
            await cards.in_git(files)
    if chosen in (None, "boards"):
        statuses, listings = zip(*[await boards.measure(*size) for size in boards.SIZES], strict=True)
        targets += [("/status", max(statuses), 50), ("openarms board", max(listings), 400)]
    if chosen in (None, "asks"):
        await asks.approvals(20)
        await asks.busy_seats(20)
    if chosen in (None, "seats"):
        await turns.thirty_seats(50, 60)
    print()
    for name, p50, target in targets:
        print(f"{name} p50: {p50:.1f} ms. The target is at most {target} ms.")
    return any(p50 > target for _, p50, target in targets)


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
