"""docs/embedding.md shows the examples as they are built, and what they really print. libwjit is as it says."""
import shlex

from support import BUILD, ROOT, WJIT, WjitTest, cached

EXAMPLE = ROOT / "plugins" / "examples" / "embed"
LIBRARIES = BUILD / "lib"

CXX_HOST = """#include <wjit/wjit.h>
int main() {
    wj_config config = WJ_CONFIG_INIT;
    wj_engine *engine = nullptr;
    if (wj_engine_new(&config, &engine)) return 1;
    wj_engine_free(engine);
}
"""


class EmbeddingPage(WjitTest):
    page = (ROOT / "docs" / "embedding.md").read_text(encoding="utf-8")

    def test_shows_the_source(self):
        self.assertIn("```c\n" + (EXAMPLE / "embed.c").read_text(encoding="utf-8") + "```", self.page)

    def test_shows_the_cmake_lines(self):
        lines = self.page.split("```cmake\n")[1].split("```")[0]
        self.assertIn(lines, (EXAMPLE / "CMakeLists.txt").read_text(encoding="utf-8"))

    def test_shows_the_output(self):
        self.assertIn("```\n" + self.command(BUILD / "bin" / "embed").stdout + "```", self.page)

    def test_shows_the_host_plugin_at_work(self):
        script = self.page.split("```sh\n")[1].split("```")[0].split("\n", 1)[1]  # test_install.py builds it
        (self.folder / "my-plugin").symlink_to(BUILD / "examples")
        result = self.command("sh", "-c", f"{shlex.quote(str(WJIT.parent))}/{script}")
        self.assertIn("# prints " + result.stdout, script)


class Library(WjitTest):
    def imported(self, path):
        listing = self.command("nm", "--dynamic", "--undefined-only", "--format=just-symbols", path).stdout
        names = {name.split("@")[0].removesuffix("_chk").lstrip("_") for name in listing.split()}
        self.assertTrue(names)
        return names

    def test_a_host_may_be_in_cxx(self):
        self.command("c++", "-Wall", "-Werror", f"-I{ROOT}/core/include", "-c", self.write("host.cpp", CXX_HOST))
        self.command(cached("CMAKE_C_COMPILER"), *shlex.split(cached("CMAKE_C_FLAGS")), "host.o", f"-L{LIBRARIES}",
                     "-lwjit", "-o", "host")
        self.command("./host", env={"LD_LIBRARY_PATH": str(LIBRARIES)})

    def test_it_has_no_means_to_print_or_exit(self):
        means = {"stdout", "stderr", "printf", "vprintf", "puts", "putchar", "perror", "err", "errx", "warn", "warnx",
                 "error", "exit", "Exit", "quick_exit", "abort", "assert_fail"}
        self.assertTrue(self.imported(WJIT) & means)
        for path in [LIBRARIES / "libwjit.so", LIBRARIES / "wjit/plugins/wasi.so", *LIBRARIES.glob("wjit/backends/*"),
                     *LIBRARIES.glob("wjit/tools/*")]:
            self.assertEqual(self.imported(path) & means, set(), path)

    def test_a_plugin_links_nothing_from_it(self):
        for path in [BUILD / "examples/host-plugin.so", *LIBRARIES.glob("wjit/plugins/*")]:
            self.assertEqual([name for name in self.imported(path) if name.startswith("wj")], [], path)

    def test_wasi_has_no_means_to_open_a_connection(self):
        names = self.imported(LIBRARIES / "wjit/plugins/wasi.so")
        self.assertEqual(names & {"socket", "socketpair", "connect", "bind", "sendto", "accept4"}, {"accept4"})
