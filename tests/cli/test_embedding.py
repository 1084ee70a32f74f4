"""docs/embedding.md shows the example as it is built, and what it really prints."""
from support import BUILD, ROOT, WjitTest

EXAMPLE = ROOT / "plugins" / "examples" / "embed"


class EmbeddingPage(WjitTest):
    page = (ROOT / "docs" / "embedding.md").read_text(encoding="utf-8")

    def test_shows_the_source(self):
        self.assertIn("```c\n" + (EXAMPLE / "embed.c").read_text(encoding="utf-8") + "```", self.page)

    def test_shows_the_cmake_lines(self):
        lines = self.page.split("```cmake\n")[1].split("```")[0]
        self.assertIn(lines, (EXAMPLE / "CMakeLists.txt").read_text(encoding="utf-8"))

    def test_shows_the_output(self):
        self.assertIn("```\n" + self.command(BUILD / "bin" / "embed").stdout + "```", self.page)
