"""What the command-line tests share: where things are, and a test case that runs wjit in a folder of its own.

Run one file with `cd tests/cli && python3 -m unittest test_NAME`. WJIT_BUILD_DIR names another build than build/.
"""
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("WJIT_BUILD_DIR", ROOT / "build")).resolve()
WJIT = BUILD / "bin" / "wjit"
FIXTURES = ROOT / "tests" / "fixtures"

# Seconds after which a command counts as hung.
PATIENCE = 120

# Ways to run a module that must all give the same results.
TIERS = {
    "default": [],
    "tier0": ["--only", "tier0"],
    "instrumented": ["--only", "instrumented"],
    "tier1": ["--only", "tier1"],
    "eager": ["--sync-compile", "--call-threshold", "1", "--osr-threshold", "1"],
}


def cached(name):
    """A setting of the build."""
    return re.search(rf"(?m)^{name}:\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text())[1]


def needs_program(name):
    """Decorates a test or a class."""
    return unittest.skipUnless(shutil.which(name), f"{name} is not installed; ./dev test-tools installs it")


def needs_library(name):
    """The same for Zydis, Jansson or libiberty, which the build can do without."""
    return unittest.skipUnless(cached(f"WJIT_HAS_{name.upper()}") == "1", f"wjit was built without {name}")


# The cache is on, as it is for users, but is never the user's own.
CACHE = tempfile.TemporaryDirectory(prefix="wjit-test-cache-")


def environment(extra=None):
    """The caller's environment without the variables that steer wjit, and with `extra`."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("WJIT_")}
    return {**kept, "WJIT_CACHE": CACHE.name, **(extra or {})}


class WjitTest(unittest.TestCase):
    """Each test has an empty folder, `self.folder`, which is the working directory of the commands that it runs."""

    maxDiff = None

    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="wjit-test-")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name).resolve()

    def write(self, name, content):
        """Writes text or bytes to a file in the folder, and returns `name`."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    def wasm(self, name, text, *flags):
        """Writes a binary module, made from text by wabt with its names kept, and returns `name`."""
        self.command("wat2wasm", "--debug-names", *flags, self.write(name + ".source", text), "-o", name)
        return name

    def command(self, *words, status=0, env=None, **options):
        """Runs a program, checks its exit status unless `status` is None, and returns the result with its output.

        `options` are those of subprocess.run, such as `input`.
        """
        defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "cwd": self.folder, "timeout": PATIENCE,
                    "encoding": "utf-8", "errors": "surrogateescape"}
        if "input" not in options:
            defaults["stdin"] = subprocess.DEVNULL
        result = subprocess.run([str(word) for word in words], env=environment(env), **{**defaults, **options})
        if status is not None:
            self.assertEqual(result.returncode, status, f"{result.args}\n{result.stdout}\n{result.stderr}")
        return result

    def wjit(self, *arguments, **options):
        """The same for build/bin/wjit."""
        return self.command(WJIT, *arguments, **options)

    def spawn(self, *words, env=None, **options):
        """Starts a program, with its output in a pipe by default. It is killed at the end of the test."""
        defaults = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "cwd": self.folder}
        process = subprocess.Popen([str(word) for word in words], env=environment(env), **{**defaults, **options})
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process
