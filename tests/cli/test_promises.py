"""tests/README.md names only tests that exist."""
import re
import unittest

from support import ROOT

TESTS = ROOT / "tests"


class Promises(unittest.TestCase):
    def test_each_names_a_test_that_exists(self):
        rows = re.findall(r"(?m)^\| (?!Promise)(.*) \| (.*) \|$", (TESTS / "README.md").read_text())
        self.assertTrue(rows)
        for promise, cell in rows:
            files = re.findall(r"`(\w+/[^`]+)`(?:: ([\w, ]+))?", cell)
            self.assertTrue(files, promise)
            for file, names in files:
                defined = re.findall(r"(?:def test_|static void )(\w+)\(", (TESTS / file).read_text())
                self.assertEqual([name for name in re.findall(r"\w+", names) if name not in defined], [], file)
