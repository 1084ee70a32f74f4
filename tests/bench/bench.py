"""Times wjit beside native code and other engines, and checks every output."""
import argparse
import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from cases import BUILD, BUILT, LENGTHS, Case, build_workloads, read_cases
from engines import PEER_ADVICE, VARIANTS, Engine, Failure, Kind, usual_engines, version, wjit
from report import Report, Result, Results

CALL_COST = "call-cost"

EXAMPLES = f"""\
examples:
  ./dev bench -l short -r 3
  ./dev bench -w sqlite,json -l long -e native,wjit,wjit-no-pgo,cranelift-pre
  ./dev bench -e wjit --variant 'eager=--call-threshold 5' --variant old=../old/build/bin/wjit

The workloads are built once, in build/workloads or WJIT_BENCH_DIR.
{PEER_ADVICE}"""


def add_filter(parser: argparse.ArgumentParser, flags: list[str], known: list[str], default: list[str]) -> None:
    def read(text: str) -> list[str]:
        for name in text.split(","):
            if name not in known:
                raise argparse.ArgumentTypeError(f"'{name}' is not one of {', '.join(known)}")
        return text.split(",")
    parser.add_argument(*flags, type=read, default=default, metavar="A,B", help="any of " + ", ".join(known))


def read_variant(text: str) -> Engine:
    name, equals, words = text.partition("=")
    if not name or not equals:
        raise argparse.ArgumentTypeError("expected NAME=FLAGS")
    return wjit(name, shlex.split(words))


def read_count(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError("expected a whole number above zero")
    return int(text)


def read_options(cases: list[Case], engines: list[Engine]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__, epilog=EXAMPLES,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    workloads = [*dict.fromkeys(case.workload for case in cases), CALL_COST]
    names = [engine.name for engine in engines]
    add_filter(parser, ["-w", "--workloads"], workloads, workloads)
    add_filter(parser, ["-l", "--lengths"], LENGTHS, LENGTHS)
    add_filter(parser, ["-e", "--engines"], names, [name for name in names if name not in VARIANTS])
    parser.add_argument("-r", "--runs", type=read_count, default=5, metavar="N", help="keep the fastest of N (5)")
    parser.add_argument("--variant", type=read_variant, action="append", default=[], metavar="NAME=FLAGS",
                        help="also run wjit with these flags, which the path of another wjit may precede")
    parser.add_argument("--timeout", type=read_count, default=600, metavar="SECONDS", help="for one run (600)")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also save every run's figures")
    options = parser.parse_args()
    names += [variant.name for variant in options.variant]
    if len(set(names)) < len(names):
        parser.error("each variant needs a name that no other engine has")
    return options


def run_once(command: list[str], case: Case, timeout: int, scratch: Path) -> tuple[float, int]:
    """Returns seconds and peak KiB. Output goes to a file, since Node cuts it short on a pipe."""
    output, errors, report = scratch / "output", scratch / "errors", scratch / "report"
    stdin_path = BUILT / case.stdin if case.stdin else Path(os.devnull)
    with stdin_path.open("rb") as stdin, output.open("wb") as stdout, errors.open("wb") as stderr:
        subprocess.run([BUILD / "bin" / "measure", str(timeout), report, *command], cwd=BUILT, stdin=stdin,
                       stdout=stdout, stderr=stderr, check=True)
    wait_status, nanoseconds, kibibytes = map(int, report.read_text().split())
    status = os.waitstatus_to_exitcode(wait_status)
    if status == -signal.SIGALRM:
        raise Failure(f"still running after {timeout} s")
    if status != 0:
        ending = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        raise Failure(": ".join([str(ending), *errors.read_text(errors="replace").strip().splitlines()[:1]]))
    if not case.is_right(output.read_bytes()):
        raise Failure("wrong output")
    return nanoseconds / 1e9, kibibytes


def run_case(case: Case, engines: list[Engine], options: argparse.Namespace, scratch: Path) -> Results:
    """The engines take turns, and a different one leads each round, so that a slow spell falls on all alike."""
    results = {(case, engine.name): Result() for engine in engines}
    for round_number in range(options.runs):
        lead = round_number % len(engines)
        for engine in engines[lead:] + engines[:lead]:
            result = results[case, engine.name]
            if result.failure:
                continue
            try:
                seconds, kibibytes = run_once(engine.command(case), case, options.timeout, scratch)
                result.seconds.append(seconds)
                result.kibibytes.append(kibibytes)
            except Failure as failure:
                result.failure = str(failure)
            print("x" if result.failure else ".", end="", file=sys.stderr, flush=True)
    return results


def run_cases(cases: list[Case], engines: list[Engine], options: argparse.Namespace) -> Report:
    report = Report(cases, engines, {})
    with tempfile.TemporaryDirectory(prefix="wjit-bench-") as scratch:
        for number, case in enumerate(cases, 1):
            print(f"[{number}/{len(cases)}] {case.name} ", end="", file=sys.stderr, flush=True)
            if able := [engine for engine in engines if engine.takes(case)]:
                report.results.update(run_case(case, able, options, Path(scratch)))
            time = report.time(case, "wjit")
            print(f" wjit {time * 1000:.1f} ms" if time else "", file=sys.stderr)
    return report


def print_caveats(report: Report, peers: list[Engine], wanted: list[Engine]) -> None:
    print()
    for program in dict.fromkeys(engine.program for engine in report.engines if engine.kind is not Kind.NATIVE):
        if program and os.path.exists(program):
            print(f"Ran {version(program)}")
    absent = [peer.name for peer in peers if peer not in report.engines]
    if absent and len(absent) < len(peers):
        print(f"The best cold peer was chosen without: {', '.join(absent)}")
    if missing := [engine.name for engine in wanted if not engine.program]:
        print(f"Not found: {', '.join(missing)}\n{PEER_ADVICE}")
    for (case, name), result in report.results.items():
        if result.failure:
            print(f"FAILED: {case.name} on {name}: {result.failure}")


def save(report: Report, path: Path) -> None:
    rows = [{"workload": case.workload, "length": case.length, "engine": name, **vars(result)}
            for (case, name), result in report.results.items()]
    path.write_text(json.dumps(rows, indent=1) + "\n")


def main() -> int:
    known = usual_engines() + [wjit(name, flags) for name, flags in VARIANTS.items()]
    every_case = read_cases()
    options = read_options(every_case, known)
    cases = [case for case in every_case if case.workload in options.workloads and case.length in options.lengths]
    if not cases and CALL_COST not in options.workloads:
        sys.exit("bench: these workloads have no case of these lengths")
    wanted = [engine for engine in known if engine.name in options.engines] + options.variant
    engines = [engine for engine in wanted if engine.program]

    build_workloads(cases)
    report = run_cases(cases, engines, options)
    if cases:
        report.print_tables()
        print_caveats(report, [engine for engine in known if engine.kind is Kind.COLD], wanted)
    if options.json:
        save(report, options.json)

    # A peer's failure is reported, but is not ours.
    ours = {engine.name for engine in engines if engine.kind in (Kind.WJIT, Kind.NATIVE)}
    failed = any(result.failure and name in ours for (_, name), result in report.results.items())
    if CALL_COST in options.workloads:
        print(flush=True)
        failed |= subprocess.run([BUILD / "bin" / "call_cost"]).returncode != 0
    return int(failed)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
