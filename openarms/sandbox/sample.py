"""The demo's project: invoice totals that are a cent out, and the test that shows it."""

import shlex
import sys
from pathlib import Path

REQUEST = "Invoice totals are a cent out, and a test in the invoices project fails. Please get it fixed."
# -B, because an edit within the same second can leave Python running the old bytecode.
CHECK = f"{shlex.quote(sys.executable)} -B -m unittest -q"

_MODULE = '''\
from decimal import {imports}

CENT = Decimal("0.01")


def total(lines):
    """The sum of (quantity, unit price) pairs, to the cent. Half a cent rounds up."""
    return {total}
'''

BUGGY = _MODULE.format(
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


def create(folder: Path) -> None:
    folder.mkdir()
    (folder / "invoices.py").write_text(BUGGY)
    (folder / "test_invoices.py").write_text(_TESTS)
