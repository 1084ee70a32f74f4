"""esbuild and yosys, from the benchmark's workloads, used as people use them. Each check takes wjit's flags."""
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from cases import BUILT, WJIT, Case, build_workloads, read_cases
from components import component_of

SIP_BYTES, SIP_SECONDS = 1024, 0.01

PROJECT = {
    "src/main.ts": 'import { area } from "./shapes/circle"; import units from "../units.json";\n'
                   'console.log(area(2 as number), units.name);\n',
    "src/shapes/circle.ts": 'import { PI } from "constants-of-ours";\n'
                            'export const area = (radius: number) => PI * radius ** 2;\n'
                            'export const unused = "left out";\n',
    "units.json": '{"name": "square metres"}\n',
    "node_modules/constants-of-ours/package.json": '{"main": "lib.js"}\n',
    "node_modules/constants-of-ours/lib.js": "export const PI = 3.25;\n",
}


def medium_case(workload: str) -> Case:
    case = next(case for case in read_cases() if case.workload == workload and case.length == "medium")
    build_workloads([case])
    return case


def arrives_through_slow_pipe(workload: str, flags: list[str], as_component: bool = False) -> bool:
    case = medium_case(workload)
    program = [case.module]
    if as_component:
        if not (component := component_of(case.module)):
            raise SystemExit("jco did not run; ./dev test-tools installs it")
        program = ["--argv0", case.module, component]
    with open(BUILT / case.stdin if case.stdin else os.devnull) as stdin:
        process = subprocess.Popen([str(WJIT), *flags, "--dir", ".::/", *program, *case.arguments], cwd=BUILT,
                                   stdin=stdin, stdout=subprocess.PIPE, bufsize=0, pipesize=4 * SIP_BYTES)
    with process:
        assert process.stdout
        output = b""
        while sip := process.stdout.read(SIP_BYTES):
            output += sip
            time.sleep(SIP_SECONDS)
    return process.returncode == 0 and case.is_right(output)


def esbuild_bundles(flags: list[str]) -> bool:
    """Node judges the bundle."""
    with tempfile.TemporaryDirectory(prefix="wjit-bundle-") as folder:
        for name, text in PROJECT.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(text)
        command = [str(WJIT), *flags, "--dir", f"{folder}::/", str(BUILT / medium_case("esbuild").module),
                   "src/main.ts", "--bundle", "--outfile=out/bundle.js", "--log-level=warning"]
        if subprocess.run(command, stdin=subprocess.DEVNULL).returncode != 0:
            return False
        bundle = Path(folder, "out/bundle.js").read_text()
    output = subprocess.run(["node"], input=bundle, stdout=subprocess.PIPE, text=True).stdout
    return output == "13 square metres\n" and "left out" not in bundle


APPLICATIONS: dict[str, Callable[[list[str]], bool]] = {
    "esbuild-pipe": lambda flags: arrives_through_slow_pipe("esbuild", flags),
    "esbuild-bundle": esbuild_bundles,
    "yosys": lambda flags: arrives_through_slow_pipe("yosys", flags),
    "esbuild-component": lambda flags: arrives_through_slow_pipe("esbuild", flags, as_component=True),
    "yosys-component": lambda flags: arrives_through_slow_pipe("yosys", flags, as_component=True),
}
