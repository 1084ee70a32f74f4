"""./dev names what it cannot install."""
import shutil

from support import ROOT, WjitTest


class DevTest(WjitTest):
    def test_missing_packages_are_named_where_there_is_no_apt(self):
        for program in ["dirname", "nproc"]:
            (self.folder / program).symlink_to(shutil.which(program))
        result = self.command(shutil.which("bash"), ROOT / "dev", "build", env={"PATH": str(self.folder)}, status=1)
        self.assertRegex(result.stderr, "^dev: install these first .* cmake ninja-build wabt python3\n$")
