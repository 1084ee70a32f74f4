"""No page is writable and executable, even for a moment."""
import re
import sys
from pathlib import Path

from support import FIXTURES, TIERS, WJIT, WjitTest, needs_program


@needs_program("strace")
class WritableCodeTest(WjitTest):
    def rights_requested(self, *command):
        self.command("strace", "-f", "-o", "trace", "-e", "trace=%memory", *command,
                     env={"ASAN_OPTIONS": "detect_leaks=0"})
        trace = (self.folder / "trace").read_text()
        self.addCleanup(Path(f"/tmp/perf-{trace.split()[0]}.map").unlink, missing_ok=True)
        return re.findall(r"PROT_[A-Z_|]+", trace)

    def test_wjit_never_asks_for_writable_code(self):
        run = [WJIT, FIXTURES / "hello.wat", "--invoke", "hello", "--repeat", 100]
        for flags in TIERS["eager"], TIERS["tier1"], TIERS["tier1"] + ["--profile=perfmap"]:
            rights = self.rights_requested(*run, *flags)
            self.assertIn("PROT_READ|PROT_EXEC", rights)
            self.assertEqual([asked for asked in rights if "WRITE" in asked and "EXEC" in asked], [])

    def test_the_trace_would_show_it(self):
        rights = self.rights_requested(sys.executable, "-c", "import mmap; mmap.mmap(-1, 4096, prot=7)")
        self.assertIn("PROT_READ|PROT_WRITE|PROT_EXEC", rights)
