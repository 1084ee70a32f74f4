"""Times wjit beside native code and other engines, and checks every output."""
import argparse
import math
import shlex
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from cases import BUILD, GROUPS, LENGTHS, Case, build_workloads, read_cases
from charts import draw_charts
from compile_rate import WORKLOADS as COMPILED_WORKLOADS, print_compile_rates
from engines import PEER_ADVICE, RELEASE, VARIANTS, Engine, Kind, cached_engines, pin_to_one_core, usual_engines, wjit
from instance_cost import WORKLOAD as INSTANTIATED_WORKLOAD, print_instance_costs
from publish import METHOD, SECTIONS, publish
from release import LAST_RELEASE, build_release
from report import Report, load_report
from runs import MOST_FILLING_ROUNDS, Method, run_cases

CALL_COST, COMPILE_RATE, INSTANCE_COST = "call-cost", "compile-rate", "instance-cost"
ROUNDS, STOP_SLOW = 5, 3
FIGURES = BUILD / "figures"

EXAMPLES = f"""\
examples:
  ./dev bench -l short -r 3
  ./dev bench -w applications -e wjit,wjit-no-pgo,release -r 6
  ./dev bench -w sqlite,json -l long -e native,wjit,wjit-no-pgo,cranelift-pre
  ./dev bench -e wjit --variant 'eager=--call-threshold 5' --variant old=../old/build/bin/wjit
  ./dev bench -r 3 --skip-slow 1.5 --json figures.json
  ./dev bench --from figures.json --charts charts
  ./dev bench --docs

The workloads are built once, in build/workloads or WJIT_BENCH_DIR.
{PEER_ADVICE}"""


def names_from(known: list[str]) -> Callable[[str], list[str]]:
    def read(text: str) -> list[str]:
        for name in text.split(","):
            if name not in known:
                raise argparse.ArgumentTypeError(f"'{name}' is not one of {', '.join(known)}")
        return text.split(",")
    return read


def add_filter(parser: argparse.ArgumentParser, flags: list[str], known: list[str]) -> None:
    parser.add_argument(*flags, type=names_from(known), metavar="A,B", help="any of " + ", ".join(known))


def read_variant(text: str) -> Engine:
    name, equals, words = text.partition("=")
    if not name or not equals:
        raise argparse.ArgumentTypeError("expected NAME=FLAGS")
    return wjit(name, shlex.split(words))


def read_count(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError("expected a whole number above zero")
    return int(text)


def read_seconds(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError("expected a whole number")
    return int(text)


def read_ratio(text: str) -> float:
    try:
        if 1 <= float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError("expected a number, 1 or more")


def new_parser(workloads: list[str], engines: list[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__, epilog=EXAMPLES,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    add_filter(parser, ["-w", "--workloads"], [*GROUPS, *workloads])
    add_filter(parser, ["-l", "--lengths"], LENGTHS)
    add_filter(parser, ["-e", "--engines"], engines)
    parser.add_argument("-r", "--runs", type=read_count, metavar="N", help=f"keep the fastest of N ({ROUNDS})")
    parser.add_argument("--fill", type=read_seconds, metavar="SECONDS",
                        help=f"add rounds, up to {MOST_FILLING_ROUNDS}, until a case has taken this long")
    parser.add_argument("--variant", type=read_variant, action="append", default=[], metavar="NAME=FLAGS",
                        help="also run wjit with these flags, which the path of another wjit may precede")
    parser.add_argument("--release", metavar="COMMIT",
                        help=f"also run the engine {RELEASE}, built from this commit and not from {LAST_RELEASE}")
    parser.add_argument("--timeout", type=read_count, default=600, metavar="SECONDS", help="for one run (600)")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also save every run's figures")
    parser.add_argument("--one-core", action="store_true", help="pin every engine to the same core")
    parser.add_argument("--stop-slow", type=read_ratio, metavar="RATIO",
                        help=f"stop a cold peer at RATIO times the best one's time so far ({STOP_SLOW})")
    parser.add_argument("--skip-slow", type=read_ratio, metavar="RATIO",
                        help="do not repeat a cold peer that takes over RATIO times as long as the best")
    parser.add_argument("--charts", type=Path, metavar="DIR", help="also draw charts there, as SVG")
    parser.add_argument("--from", type=Path, action="append", dest="saved", metavar="FILE",
                        help="run nothing, and report what --json saved; may be repeated")
    parser.add_argument("--docs", type=names_from([*SECTIONS]), nargs="?", const=[*SECTIONS], metavar="A,B",
                        help=f"measure and rewrite the docs' figures: all, or any of {', '.join(SECTIONS)}")
    return parser


def read_options(cases: list[Case], engines: list[Engine]) -> argparse.Namespace:
    workloads = [*dict.fromkeys(case.workload for case in cases), CALL_COST, COMPILE_RATE, INSTANCE_COST]
    names = [engine.name for engine in engines]
    parser = new_parser(workloads, names)
    options = parser.parse_args()
    if options.json and not options.json.parent.is_dir():
        parser.error(f"--json: there is no folder {options.json.parent}")
    names += [variant.name for variant in options.variant]
    if len(set(names)) < len(names):
        parser.error("each variant needs a name that no other engine has")
    if options.docs and any([options.workloads, options.lengths, options.engines, options.variant, options.one_core,
                             options.stop_slow, options.skip_slow, options.json, options.charts]):
        parser.error("--docs chooses its own cases, engines, method and files")
    if options.docs and options.saved and len(options.docs) > 1:
        parser.error("with --from, --docs needs the name of the one section that was saved")
    options.workloads = [workload for name in options.workloads or workloads for workload in GROUPS.get(name, [name])]
    options.lengths = options.lengths or LENGTHS
    return options


def print_report(report: Report, known: list[Engine]) -> None:
    for part in report.parts():
        part.print_tables()
    print(f"\n{report.setting}")
    if report.one_core:
        print("Every engine was pinned to one core.")
    if any(result.cut_short for result in report.results.values()):
        print("A figure with * is from fewer runs, mostly one: --skip-slow found it far behind the best cold peer.")
    if any(result.stopped_at for result in report.results.values()):
        print("A time with > is when --stop-slow stopped a peer that was far behind the best.")
    peers = [engine for engine in known if engine.kind is Kind.COLD]
    absent = [peer.name for peer in peers if peer not in report.engines]
    if absent and len(absent) < len(peers):
        print(f"The best cold peer was chosen without: {', '.join(absent)}")
    for (case, name), result in report.results.items():
        if result.failure:
            print(f"FAILED: {case.name} on {name}: {result.failure}")


def choose_cases(options: argparse.Namespace) -> list[Case]:
    return [case for case in read_cases() if case.workload in options.workloads and case.length in options.lengths]


def choose_engines(known: list[Engine], options: argparse.Namespace) -> list[Engine]:
    """This builds the release, if it is wanted."""
    names = options.engines or [engine.name for engine in usual_engines()]
    wanted = [engine for engine in known if engine.name in names and engine.name != RELEASE]
    if RELEASE in names or (options.release and not options.docs):
        wanted.append(build_release(options.release or LAST_RELEASE))
    return wanted + list(options.variant)


def read_saved(known: list[Engine], options: argparse.Namespace) -> Report:
    try:
        report = load_report(options.saved, choose_cases(options), known)
    except ValueError as error:
        sys.exit(f"bench: {error}")
    report.engines = [engine for engine in report.engines if not options.engines or engine.name in options.engines]
    if not report.cases or not report.engines:
        sys.exit("bench: nothing was saved of these workloads, lengths and engines")
    print_report(report, known)
    return report


def measure(known: list[Engine], options: argparse.Namespace) -> Report:
    cases = choose_cases(options)
    if not cases and {CALL_COST, COMPILE_RATE, INSTANCE_COST}.isdisjoint(options.workloads):
        sys.exit("bench: these workloads have no case of these lengths")
    wanted = choose_engines(known, options)
    skipped = build_workloads(cases)
    if options.one_core:
        pin_to_one_core()
    method = Method(options.runs or ROUNDS, options.timeout, options.stop_slow or STOP_SLOW, options.skip_slow,
                    options.one_core, options.fill or 0)
    report = run_cases([case for case in cases if case.workload not in skipped],
                       [engine for engine in wanted if engine.program], method)
    if report.cases:
        print_report(report, known)
        if missing := [engine.name for engine in wanted if not engine.program]:
            print(f"Not found: {', '.join(missing)}\n{PEER_ADVICE}")
    for workload, reason in skipped.items():
        print(f"Skipped {workload}: {reason}")
    return report


def measure_rates(report: Report, options: argparse.Namespace) -> bool:
    passed = True
    if COMPILE_RATE in options.workloads:
        build_workloads([case for case in read_cases() if case.workload in COMPILED_WORKLOADS])
        wasmer = next((engine.program for engine in report.engines if engine.name == "cranelift"), None)
        passed &= print_compile_rates(wasmer, options.runs or ROUNDS)
    if INSTANCE_COST in options.workloads:
        build_workloads([case for case in read_cases() if case.workload == INSTANTIATED_WORKLOAD])
        passed &= print_instance_costs(next((each.program for each in report.engines if each.name == RELEASE), None))
    if CALL_COST in options.workloads:
        print(flush=True)
        passed &= subprocess.run([BUILD / "bin" / "call_cost"]).returncode == 0
    return passed


def run_benchmark(known: list[Engine], options: argparse.Namespace) -> Report:
    if options.charts:
        options.charts.mkdir(parents=True, exist_ok=True)
    report = (read_saved if options.saved else measure)(known, options)
    if options.json:
        report.save(options.json)
    if options.charts:
        draw_charts(report, options.charts)
    return report


def rewrite_docs(name: str, known: list[Engine], options: argparse.Namespace) -> bool:
    section = SECTIONS[name]
    FIGURES.mkdir(exist_ok=True)
    choices = {"workloads": section.workloads, "lengths": section.lengths, "engines": section.engines,
               **METHOD, "runs": options.runs or METHOD["runs"],
               "fill": METHOD["fill"] if options.fill is None else options.fill,
               "json": None if options.saved else FIGURES / f"{name}.json"}
    report = run_benchmark(known, argparse.Namespace(**vars(options) | choices))
    absent = [workload for workload in section.workloads if all(case.workload != workload for case in report.cases)]
    if absent or not report.passed:
        print(f"Left the docs' {name} as they were: {'no ' + ', '.join(absent) if absent else 'a run failed'}")
        return False
    publish(section, report)
    return True


def main() -> int:
    variants = [wjit(name, flags) for name, flags in VARIANTS.items()]
    known = [*usual_engines(), *variants, *cached_engines(), Engine(RELEASE, Kind.WJIT, None)]
    options = read_options(read_cases(), known)
    if options.docs:
        return int(not all([rewrite_docs(name, known, options) for name in options.docs]))
    report = run_benchmark(known, options)
    rates_passed = bool(options.saved) or measure_rates(report, options)
    return int(not (report.passed and rates_passed))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except OSError as error:
        sys.exit(f"bench: {error}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
