"""The public headers serve C++ as well as C."""
import shutil

from support import FIXTURES, ROOT, WjitTest

INCLUDE = ROOT / "core" / "include"
STRICT = ["-std=c++17", "-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-I{INCLUDE}"]
COMPILERS = ["c++", *filter(shutil.which, ["clang++"])]

# Uses the macros, the tables and the inline functions, which merely including them would not test.
BACKEND = """#include <wjit/evaluate.h>
#include <wjit/helpers.h>
#include <wjit/order.h>
#include <wjit/wjit.h>

static wj_status enter(wj_thread *, wj_instance *, const wj_code *code, wj_slot *slots) {
    uint32_t op = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(code->data));
    wj_evaluate(op, slots[0].i32, slots[1].i32, &slots[0].i64);
    return WJ_RETURNED;
}

static bool compile(wj_request *request) {
    wj_config config = WJ_CONFIG_INIT;
    wj_arena arena{};
    WJ_ARRAY(uint16_t) ops{};
    for (uint32_t i = 0; i < request->ir->inst_count; i++) WJ_PUSH(&arena, ops, request->ir->insts[i].op);
    uint32_t op = ops.items[WJ_FIRST_WHERE(i, ops.count, wj_op_family(ops.items[i]) != WJ_FAMILY_PARAMETER)];
    wj_arena_free(&arena);
    request->host->note(request, wj_op_describe(op)->text);
    request->code->generic = enter;
    request->code->data = reinterpret_cast<void *>(static_cast<uintptr_t>(op));
    return config.size == sizeof config;
}

static constexpr wj_backend table() {
    wj_backend made{};
    made.size = sizeof made;
    made.abi_version = WJ_ABI_VERSION;
    made.name = "cxx";
    made.version = "1";
    made.tiers = 1 << WJ_TIER0;
    made.compile = compile;
    return made;
}

const wj_backend wjit_backend = table();
"""


class Headers(WjitTest):
    def test_each_compiles_alone(self):
        sources = [self.write(f"{path.stem}.cpp", f"#include <{path.relative_to(INCLUDE)}>\n")
                   for path in INCLUDE.rglob("*.h")]
        self.assertIn("backend.cpp", sources)
        for compiler in COMPILERS:
            self.command(compiler, *STRICT, "-fsyntax-only", *sources)

    def test_a_backend_may_be_in_cxx(self):
        for compiler in COMPILERS:
            self.command(compiler, *STRICT, "-shared", "-fPIC", self.write("mine.cpp", BACKEND), "-o", "mine.so")
            result = self.wjit(FIXTURES / "math.wat", "--invoke", "add", 40, 2, "--tier0", "./mine.so",
                               "--jit-summary=verbose")
            self.assertEqual(result.stdout, "42\n")
            self.assertRegex(result.stderr, ", cxx, .*i32.add")
