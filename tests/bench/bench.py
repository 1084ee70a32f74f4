"""Times wjit beside native code and other engines, and checks every output."""
import argparse
import math
import os
import shlex
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from cases import BUILD, BUILT, LENGTHS, Case, build_workloads, read_cases
from charts import draw_charts
from compile_rate import WORKLOADS as COMPILED_WORKLOADS, print_compile_rates
from engines import PEER_ADVICE, VARIANTS, Engine, Failure, Kind, pin_to_one_core, usual_engines, version, wjit
from report import BEST_COLD, Report, Result, Results, load_report

CALL_COST, COMPILE_RATE = "call-cost", "compile-rate"

EXAMPLES = f"""\
examples:
  ./dev bench -l short -r 3
  ./dev bench -w sqlite,json -l long -e native,wjit,wjit-no-pgo,cranelift-pre
  ./dev bench -e wjit --variant 'eager=--call-threshold 5' --variant old=../old/build/bin/wjit
  ./dev bench -r 3 --skip-slow 1.5 --json figures.json
  ./dev bench --from figures.json --charts charts

The workloads are built once, in build/workloads or WJIT_BENCH_DIR.
{PEER_ADVICE}"""


def add_filter(parser: argparse.ArgumentParser, flags: list[str], known: list[str], default: list[str] | None) -> None:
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


def read_ratio(text: str) -> float:
    try:
        if 1 <= float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError("expected a number, 1 or more")


def read_options(cases: list[Case], engines: list[Engine]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__, epilog=EXAMPLES,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    workloads = [*dict.fromkeys(case.workload for case in cases), CALL_COST, COMPILE_RATE]
    names = [engine.name for engine in engines]
    add_filter(parser, ["-w", "--workloads"], workloads, workloads)
    add_filter(parser, ["-l", "--lengths"], LENGTHS, LENGTHS)
    add_filter(parser, ["-e", "--engines"], names, None)
    parser.add_argument("-r", "--runs", type=read_count, default=5, metavar="N", help="keep the fastest of N (5)")
    parser.add_argument("--variant", type=read_variant, action="append", default=[], metavar="NAME=FLAGS",
                        help="also run wjit with these flags, which the path of another wjit may precede")
    parser.add_argument("--timeout", type=read_count, default=600, metavar="SECONDS", help="for one run (600)")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also save every run's figures")
    parser.add_argument("--one-core", action="store_true", help="pin every engine to the same core")
    parser.add_argument("--skip-slow", type=read_ratio, metavar="RATIO",
                        help="run a cold peer only once where it takes over RATIO times as long as the best, and "
                             "wasm3 on no long case")
    parser.add_argument("--charts", type=Path, metavar="DIR", help="also draw charts there, as SVG")
    parser.add_argument("--from", type=Path, action="append", dest="saved", metavar="FILE",
                        help="run nothing, and report what --json saved; may be repeated")
    options = parser.parse_args()
    if options.json and not options.json.parent.is_dir():
        parser.error(f"--json: there is no folder {options.json.parent}")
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


def is_too_slow(report: Report, case: Case, engine: Engine, limit: float) -> bool:
    if engine.name == "wasm3" and case.length == "long":
        return True
    return engine.kind is Kind.COLD and (report.ratio(case, engine.name, BEST_COLD) or 0) > limit


def run_case(case: Case, engines: list[Engine], options: argparse.Namespace, scratch: Path) -> Results:
    """The engines take turns, and a different one leads each round, so that a slow spell falls on all alike."""
    results = {(case, engine.name): Result() for engine in engines}
    for round_number in range(options.runs):
        lead = round_number % len(engines)
        for engine in engines[lead:] + engines[:lead]:
            result = results[case, engine.name]
            if options.skip_slow and is_too_slow(Report([case], engines, results), case, engine, options.skip_slow):
                result.cut_short = True
            if result.failure or result.cut_short:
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
    report = Report(cases, engines, {}, options.one_core)
    with tempfile.TemporaryDirectory(prefix="wjit-bench-") as scratch:
        for number, case in enumerate(cases, 1):
            print(f"[{number}/{len(cases)}] {case.name} ", end="", file=sys.stderr, flush=True)
            if able := [engine for engine in engines if engine.takes(case)]:
                report.results.update(run_case(case, able, options, Path(scratch)))
            time = report.time(case, "wjit")
            print(f" wjit {time * 1000:.1f} ms" if time else "", file=sys.stderr)
    return report


def print_report(report: Report, known: list[Engine]) -> None:
    for part in report.parts():
        part.print_tables()
    print()
    if report.one_core:
        print("Every engine was pinned to one core.")
    if any(result.cut_short and result.seconds for result in report.results.values()):
        print("A figure with * is from fewer runs, mostly one: --skip-slow found it far behind the best cold peer.")
    if any(result.cut_short and not result.seconds for result in report.results.values()):
        print("--skip-slow did not start wasm3 on the long cases.")
    peers = [engine for engine in known if engine.kind is Kind.COLD]
    absent = [peer.name for peer in peers if peer not in report.engines]
    if absent and len(absent) < len(peers):
        print(f"The best cold peer was chosen without: {', '.join(absent)}")
    for (case, name), result in report.results.items():
        if result.failure:
            print(f"FAILED: {case.name} on {name}: {result.failure}")


def print_programs(wanted: list[Engine]) -> None:
    for program in dict.fromkeys(engine.program for engine in wanted if engine.kind is not Kind.NATIVE):
        if program and os.path.exists(program):
            print(f"Ran {version(program)}")
    if missing := [engine.name for engine in wanted if not engine.program]:
        print(f"Not found: {', '.join(missing)}\n{PEER_ADVICE}")


def finish(report: Report, options: argparse.Namespace) -> bool:
    """Writes the files that were asked for. Returns whether all went well: a peer's failure is not ours."""
    if options.json:
        report.save(options.json)
    if options.charts:
        draw_charts(report, options.charts)
    ours = {engine.name for engine in report.engines if engine.kind in (Kind.WJIT, Kind.NATIVE)}
    return not any(result.failure and name in ours for (_, name), result in report.results.items())


def report_saved(cases: list[Case], known: list[Engine], options: argparse.Namespace) -> bool:
    try:
        report = load_report(options.saved, cases, known)
    except ValueError as error:
        sys.exit(f"bench: {error}")
    report.engines = [engine for engine in report.engines if not options.engines or engine.name in options.engines]
    if not report.cases or not report.engines:
        sys.exit("bench: nothing was saved of these workloads, lengths and engines")
    print_report(report, known)
    return finish(report, options)


def run_benchmark(cases: list[Case], known: list[Engine], options: argparse.Namespace) -> bool:
    if not cases and {CALL_COST, COMPILE_RATE}.isdisjoint(options.workloads):
        sys.exit("bench: these workloads have no case of these lengths")
    names = options.engines or [engine.name for engine in usual_engines()]
    wanted = [engine for engine in known if engine.name in names] + options.variant
    skipped = build_workloads(cases)
    if options.one_core:
        pin_to_one_core()
    report = run_cases([case for case in cases if case.workload not in skipped],
                       [engine for engine in wanted if engine.program], options)
    if report.cases:
        print_report(report, known)
        print_programs(wanted)
    for workload, reason in skipped.items():
        print(f"Skipped {workload}: {reason}")
    passed = finish(report, options)
    if COMPILE_RATE in options.workloads:
        build_workloads([case for case in read_cases() if case.workload in COMPILED_WORKLOADS])
        wasmer = next((engine.program for engine in wanted if engine.name == "cranelift"), None)
        passed &= print_compile_rates(wasmer, options.runs)
    if CALL_COST in options.workloads:
        print(flush=True)
        passed &= subprocess.run([BUILD / "bin" / "call_cost"]).returncode == 0
    return passed


def main() -> int:
    known = usual_engines() + [wjit(name, flags) for name, flags in VARIANTS.items()]
    every_case = read_cases()
    options = read_options(every_case, known)
    cases = [case for case in every_case if case.workload in options.workloads and case.length in options.lengths]
    if options.charts:
        options.charts.mkdir(parents=True, exist_ok=True)
    return int(not (report_saved if options.saved else run_benchmark)(cases, known, options))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except OSError as error:
        sys.exit(f"bench: {error}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
