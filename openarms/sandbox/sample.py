"""The demo's project: invoice totals that are a cent out, and the test that shows it."""

import shlex
import sys

from openarms.sandbox.story import Story, Task, Try

# -B, because an edit within the same second can leave Python running the old bytecode.
CHECK = f"{shlex.quote(sys.executable)} -B -m unittest -q"

_MODULE = '''\
from decimal import {imports}

CENT = Decimal("0.01")


def total(lines):
    """The sum of (quantity, unit price) pairs, to the cent. Half a cent rounds up."""
    return {total}
'''

_BUGGY = _MODULE.format(
    imports="Decimal", total="sum((count * Decimal(price)).quantize(CENT) for count, price in lines)"
)
HALF_FIXED = _MODULE.format(
    imports="Decimal", total="sum(count * Decimal(price) for count, price in lines).quantize(CENT)"
)
FIXED = _MODULE.format(
    imports="ROUND_HALF_UP, Decimal",
    total="sum(count * Decimal(price) for count, price in lines).quantize(CENT, ROUND_HALF_UP)",
)

_TESTS = """\
import unittest
from decimal import Decimal

from invoices import total


class TotalTest(unittest.TestCase):
    def test_whole_cents(self):
        self.assertEqual(total([(2, "1.50"), (1, "0.25")]), Decimal("3.25"))

    def test_rounds_once_and_half_up(self):
        self.assertEqual(total([(1, "0.333"), (1, "0.333"), (1, "0.339")]), Decimal("1.01"))
"""

_DISCOUNTS = """\
from decimal import Decimal

from invoices import total


def discounted(lines, percent):
    return total([(count, Decimal(price) * (100 - percent) / 100) for count, price in lines])
"""

_DISCOUNT_TESTS = """\
import unittest
from decimal import Decimal

from discounts import discounted


class DiscountTest(unittest.TestCase):
    def test_rounds_like_a_total(self):
        self.assertEqual(discounted([(1, "2.01")], 50), Decimal("1.01"))
"""

_GUIDE = """\
# Invoices

`total([(2, "1.50")])` adds up quantities and unit prices. It rounds once, and half a cent rounds up.
"""

FILES = {"invoices.py": _BUGGY, "test_invoices.py": _TESTS}

STORY = Story(
    "Invoices",
    "Invoice totals are a cent out, and a test fails. Get that fixed, then add discounts and write a guide.",
    Task(
        "Fix the rounding in invoices",
        "round",
        "total() in invoices.py is a cent out. Fix it so that the tests pass, without changing them.",
        "invoices.py",
        (
            Try("Fixed: totals are now rounded once, at the end.", lambda: {"invoices.py": HALF_FIXED}),
            Try("Totals are rounded once, and half a cent now rounds up.", lambda: {"invoices.py": FIXED}),
        ),
    ),
    (
        Task(
            "Add discounts",
            "discount",
            "Add discounted(lines, percent) in discounts.py, built on total(), with a test of its own.",
            "discounts.py",
            (
                Try(
                    "Discounts are added, with a test.",
                    lambda: {"discounts.py": _DISCOUNTS, "test_discounts.py": _DISCOUNT_TESTS},
                ),
            ),
        ),
        Task(
            "Write a guide",
            "guide",
            "Explain in a few lines how to use total(), and how it rounds.",
            "GUIDE.md",
            (Try("The guide explains totals and rounding.", lambda: {"GUIDE.md": _GUIDE}),),
        ),
    ),
    "A test still fails: half a cent has to round up.",
)
