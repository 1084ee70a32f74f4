"""Saved profiles: what they change, how functions are matched, and files that are damaged, absurd or reformatted."""
import copy
import ctypes
import json
import os
import re
import signal
import stat
from subprocess import PIPE

from support import FIXTURES, TIERS, WJIT, WjitTest, needs_library, needs_program

MODULE = FIXTURES / "tiers.wat"
VERSION_1 = FIXTURES / "profile-v1.json"
ROUNDS = 5000
SUM = f"{ctypes.c_int32(sum(n * n if n % 8 == 0 else 2 * n for n in range(1, ROUNDS + 1))).value}\n"
HOT = {"square", "apply", "sum"}  # `double` is inlined before it gets hot


@needs_library("Jansson")
class ProfileTest(WjitTest):
    def sum(self, *flags, module=MODULE, **options):
        result = self.wjit(module, "--invoke", "sum", *flags, ROUNDS, **options)
        self.assertEqual(result.stdout, SUM)
        return result.stderr

    def edited(self, *replacements):
        """The module, with a start function that calls `apply`: `sum` inlines it, so it would never be compiled."""
        text = MODULE.read_text().replace("(table", "(start $go) (table")
        text = text.rstrip().removesuffix(")") + "(func $go (drop (call $apply (i32.const 0)))))"
        for old, new in replacements:
            self.assertIn(old, text)
            text = text.replace(old, new)
        return self.write("edited.wat", text)

    def summary(self, profile, module=None):
        module = module or self.edited()
        return self.sum("--sync-compile", "--jit-summary=verbose", "--profile-in", profile, module=module)

    def hurried(self, summary):
        return set(re.findall(r"^\w+:(.*)\(.*\) \[Tier1\] saved profile,", summary, re.M))

    def read(self, name):
        return json.loads((self.folder / name).read_text())

    def functions(self, name):
        return {function.get("name"): function for function in self.read(name)["functions"]}

    def changed(self, change):
        """Writes the fixture with `change` applied to each function."""
        profile = self.read(VERSION_1)
        for function in profile["functions"]:
            change(function)
        return self.write("changed.json", json.dumps(profile))


class UseTest(ProfileTest):
    def test_what_is_saved(self):
        self.sum("--sync-compile", "--profile-out", "p.json")
        functions = self.functions("p.json")
        self.assertEqual({name: (f["hot"], f["by_loop"], f["calls"]) for name, f in functions.items()},
                         {"double": (False, False, 22), "square": (True, False, 30), "apply": (True, False, 30),
                          "sum": (True, True, 0)})
        targets = {target["name"]: target for target in functions["apply"]["call_sites"][0]["targets"]}
        self.assertEqual({name: target["count"] for name, target in targets.items()}, {"double": 26, "square": 4})
        self.assertEqual(targets["double"]["hash"], functions["double"]["hash"])

    def test_version_1_skips_the_lower_tiers(self):
        summary = self.summary(VERSION_1)
        self.assertEqual(self.hurried(summary), HOT)
        self.assertNotRegex(summary, r"Instrumented|OSR|Tier1\] call")
        self.assertIn("devirtualized double", summary)

    def test_in_the_background_a_hot_loop_starts_in_tier1(self):
        for _ in range(20):
            summary = self.sum("--jit-summary=verbose", "--profile-in", VERSION_1)
            self.assertRegex(summary, r"Tiers:sum\(i32\) \[Tier1\] saved profile")
            self.assertNotRegex(summary, r"Instrumented|OSR")

    def test_a_hot_function_is_compiled_before_any_call(self):
        waiting = MODULE.read_text().replace("(module $Tiers", """(module $Tiers
            (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
            (memory (export "memory") 1) (data (i32.const 0) "\\10\\00\\00\\00\\01")
            (func (export "_start") (drop (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 8))))""")
        process = self.spawn(WJIT, "--profile-in", VERSION_1, "--jit-summary", "--timeout", "60s",
                             self.write("waiting.wat", waiting), stdin=PIPE, stderr=PIPE, text=True)
        self.assertEqual(next((line for line in process.stderr if "[Tier1]" in line), None), "Tiers:sum(i32) [Tier1]\n")

    def test_accumulating(self):
        both = ["--sync-compile", "--profile-in", "p.json", "--profile-out", "p.json"]
        for calls in (10, 20):
            self.assertEqual(self.wjit(MODULE, "--invoke", "sum", *both, 40).stderr, "")
            self.assertEqual([self.functions("p.json")["apply"][key] for key in ("calls", "hot")], [calls, False])
        self.sum(*both)
        hot = self.read("p.json")
        self.assertEqual(self.functions("p.json")["apply"]["calls"], 50)
        self.sum(*both)
        self.wjit(MODULE, "--invoke", "sum", *both, 1)
        self.assertEqual(self.read("p.json"), hot)

    def test_saved_under_other_tier_flags(self):
        for flags in (["--no-pgo"], ["--only", "instrumented"]):
            self.sum("--sync-compile", *flags, "--profile-out", "p.json")
            self.assertEqual(self.hurried(self.summary("p.json")) - {"double"}, HOT, flags)

    def test_saved_after_a_timeout(self):
        self.wjit(MODULE, "--invoke", "sum", "--only", "instrumented", "--timeout", "300ms", "--profile-out", "p.json",
                  0, status=134)
        self.assertGreater(self.functions("p.json")["apply"]["calls"], 0)

    def test_the_table(self):
        rows = [line.split() for line in self.wjit("profile", VERSION_1).stdout.splitlines()]
        self.assertEqual(rows[0], ["STATE", "CALLS", "BRANCHES", "HASH", "INDEX", "FUNCTION"])
        self.assertEqual([(row[0], row[1], row[-1]) for row in rows[1:]],
                         [("loop", "0", "sum"), ("hot", "30", "square"), ("hot", "30", "apply"),
                          ("warm", "22", "double")])
        self.wjit("profile", status=2)
        self.assertIn("a file to write", self.wjit("--profile-out", MODULE, status=2).stderr)

    def test_a_plain_run_loads_neither_library(self):
        self.assertNotRegex(self.sum(env={"LD_DEBUG": "files"}), "jansson|demangle")
        self.assertIn("jansson", self.sum("--profile-in", VERSION_1, env={"LD_DEBUG": "files"}))


class MatchTest(ProfileTest):
    def test_indices_and_constants_may_change(self):
        module = self.edited(("(func $double", "(func $new) (func $newer (result i32) (i32.const 1)) (func $double"),
                             ("(i32.const 7)", "(i32.const 0x40000007)"),
                             ("(local $total", "(local f32) (local $total"))
        summary = self.summary(VERSION_1, module)
        self.assertEqual(self.hurried(summary), HOT)
        self.assertIn("devirtualized double", summary)

    def test_a_changed_function_takes_the_usual_path_and_a_renamed_one_does_not(self):
        module = self.edited(("(i32.mul", "nop (i32.mul"), ("$apply", "$pick"))
        summary = self.summary(VERSION_1, module)
        self.assertEqual(self.hurried(summary), {"pick", "sum"})
        self.assertRegex(summary, r"square\(i32\) \[Tier1\] call 61")

    def test_a_name_breaks_a_tie(self):
        twin = "(func $twin (type $operation) (i32.mul (local.get 0) (local.get 0)))"
        module = self.edited(("(func $square", twin + "(func $square"))
        self.assertEqual(self.hurried(self.summary(VERSION_1, module)), HOT)

    def test_order_breaks_a_tie_without_names(self):
        def module(padding):
            twins = "".join(f"(func (result i32) (i32.const {n}))" for n in range(8))
            text = f'(module {"(func)" * padding} (func (export "run") (drop (call {padding + 6}))) {twins})'
            return self.write("twins.wat", text), "--invoke", "run", "--repeat", 100, "--sync-compile"
        self.wjit(*module(0), "--profile-out", "p.json")
        self.wjit(*module(3), "--only", "tier0", "--profile-in", "p.json", "--profile-out", "p.json")
        self.assertEqual([function["index"] for function in self.read("p.json")["functions"]], [3, 9])

    def test_other_site_counts_are_ignored(self):
        summary = self.summary(self.changed(lambda function: function["edges"].append(1)))
        self.assertEqual(self.hurried(summary), set())
        self.assertRegex(summary, r"apply\(i32\) \[Tier1\] call 61")
        self.sum("--profile-in", "changed.json", "--verify")

    def test_another_programs_profile_is_not_overwritten(self):
        profile = self.changed(lambda function: function.update(hash="0" * 16))
        before = self.read(profile)
        self.assertIn("is left as it is", self.sum("--profile-in", profile, "--profile-out", f"./{profile}"))
        self.assertEqual(self.read(profile), before)

    def test_a_series_may_start_under_two_spellings(self):
        self.assertEqual(self.sum("--profile-in", "new.json", "--profile-out", "./new.json"), "")
        self.assertIn("apply", self.functions("new.json"))

    def test_outputs_are_checked_before_the_run(self):
        for flags, status, cause in [(["--profile-out", "no/p.json"], 1, "no/p.json: cannot write"),
                                     (["--report", "no/r.html"], 1, "no/r.html: cannot write"),
                                     (["--report", "same", "--profile-out", "./same"], 2, "would overwrite")]:
            result = self.wjit(MODULE, "--invoke", "sum", *flags, 1, status=status)
            self.assertEqual(result.stdout, "")
            self.assertIn(cause, result.stderr)

    def test_no_match_is_a_warning(self):
        profile = self.changed(lambda function: function.update(hash="0" * 16))
        self.assertRegex(self.sum("--profile-in", profile), r"^wjit: warning: the profile .* matches no function")


class FileTest(ProfileTest):
    def refusal(self, content):
        result = self.wjit(MODULE, "--invoke", "sum", "--profile-in", self.write("bad.json", content), 1, status=1)
        self.assertEqual(result.stdout, "")
        self.assertRegex(result.stderr, r"^wjit: bad.json: [^\n]+\n\Z")
        return result.stderr

    def test_cut_short_anywhere(self):
        text = VERSION_1.read_text().rstrip()
        for length in range(1, len(text), 7):
            self.assertRegex(self.refusal(text[:length]), r"line \d+, column \d+: the profile is cut short")

    def test_malformed(self):
        good = self.read(VERSION_1)
        first = good["functions"][0]
        for content, message in [
            ("", "empty"), (b"\0asm\1\0\0\0", "not valid JSON"), ("[" * 100000, "not valid JSON"),
            ("{}x", "not valid JSON"),
            ("[]", "not a profile"), ({**good, "version": 2}, "version 2, and this wjit reads up to version 1"),
            ({**good, "version": "1"}, '"version" must be a number'), ({**good, "functions": None}, "an array"),
            ({**good, "functions": [3]}, "an array of objects"),
            ({**good, "functions": [first, {**first, "hash": "12"}]}, r'functions\[1\].*"hash" must be'),
            ({**good, "functions": [{**first, "edges": ["1"]}]}, "an array of numbers"),
            ({**good, "functions": [{**first, "hot": 1}]}, "true or false"),
        ]:
            self.assertRegex(self.refusal(json.dumps(content) if isinstance(content, dict) else content), message)
        missing = self.wjit("--profile-in", "none.json", MODULE, "--invoke", "sum", 1, status=1)
        self.assertIn("none.json: cannot read: No such file", missing.stderr)

    def test_absurd_counts_and_targets_change_no_result(self):
        keys = [{key: function[key] for key in ("hash", "name", "index")}
                for function in self.read(VERSION_1)["functions"]]
        keys.append({"hash": "f" * 16, "index": 2**40})
        for turn, count in enumerate([0, -5, 0.5, 2**63 - 1, 2**64, 10**300, 1]):
            def spoil(function):
                function.update(calls=count, index=count, edges=[count] * len(function["edges"]))
                for site in function["call_sites"]:
                    site.update(others=0, targets=[{**key, "count": count} for key in keys[turn % len(keys):]])
            for flags in TIERS.values():
                self.assertEqual(self.sum("--verify", *flags, "--profile-in", self.changed(spoil), "--profile-out",
                                          "again.json"), "")
            self.assertEqual(self.hurried(self.summary("again.json")) - {"double"}, HOT)

    def test_reformatted(self):
        def rewritten(name):
            self.sum("--only", "tier0", "--profile-in", name, "--profile-out", "again.json")
            return self.read("again.json")
        profile = self.read(VERSION_1)
        extended = copy.deepcopy(profile)
        extended["functions"].reverse()
        extended["functions"][0]["comment"] = {"later": [1]}
        text = json.dumps(extended, indent="\t", sort_keys=True).replace("\n", "\r\n").replace(": 30", ": 3.0e1")
        for encoding in ("utf-8", "utf-8-sig", "utf-16"):
            self.assertEqual(rewritten(self.write("OTHER.JSON", text.encode(encoding))), profile, encoding)


class SaveTest(ProfileTest):
    def save_over_old_file(self, *prefix, status):
        self.write("p.json", "old")
        result = self.command(*prefix, WJIT, MODULE, "--invoke", "sum", "--only", "instrumented", "--profile-out",
                              "p.json", ROUNDS, status=status)
        self.assertEqual((self.folder / "p.json").read_text(), "old")
        return result.stderr

    def test_a_write_that_fails_leaves_the_old_file(self):
        errors = self.save_over_old_file("sh", "-c", 'trap "" XFSZ; exec prlimit --fsize=100 "$@"', "sh", status=1)
        self.assertEqual(errors, "wjit: p.json: cannot write: File too large\n")
        self.assertEqual(os.listdir(self.folder), ["p.json"])

    @needs_program("strace")
    def test_a_kill_or_a_full_disk_leaves_the_old_file(self):
        strace = ["env", "ASAN_OPTIONS=detect_leaks=0", "strace", "-o", os.devnull, "-e"]
        self.save_over_old_file(*strace, "inject=fsync:signal=KILL", status=-signal.SIGKILL)
        self.assertIn("No space left", self.save_over_old_file(*strace, "inject=fsync:error=ENOSPC", status=1))

    def test_links_and_modes_are_kept(self):
        real = self.folder / self.write("real.json", "old")
        real.chmod(0o640)
        (self.folder / "link.json").symlink_to(real)
        self.sum("--profile-out", "link.json")
        self.assertEqual((self.read("real.json")["version"], stat.S_IMODE(real.stat().st_mode)), (1, 0o640))
