"""Runs cases on engines, in turns, and checks every output."""
import datetime
import os
import platform
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from cases import BUILD, BUILT, Case
from engines import Cache, Engine, Failure, Kind, version
from release import full_name
from report import BEST_COLD, Report, Result, Results

# No peer is stopped or left out of a round for a run shorter than this, in seconds: it costs little to repeat, and
# its first run may only have been slow to read the peer itself from the disk.
CHEAP_RUN = 0.5
MOST_FILLING_ROUNDS = 40


@dataclass(frozen=True)
class Method:
    """The ratios are to the best cold peer's time so far, so neither can change which peer is best."""
    rounds: int
    timeout: float
    stop_slow: float  # a cold peer's first run is stopped at this ratio
    skip_slow: float | None  # a cold peer beyond this ratio is not run again
    one_core: bool = False
    fill: float = 0  # seconds for each case, which further rounds use up


class OutOfTime(Failure):
    pass


def run_once(engine: Engine, case: Case, limit: float, scratch: Path) -> tuple[float, int]:
    """Returns seconds and peak KiB. Output goes to a file, since Node cuts it short on a pipe."""
    output, errors, report = scratch / "output", scratch / "errors", scratch / "report"
    command = engine.command(case)
    cache = "off" if engine.cache is Cache.OFF else str(scratch / "cache")
    environment = {**os.environ, "WJIT_CACHE": cache, **dict(engine.environment)}
    stdin_path = BUILT / case.stdin if case.stdin else Path(os.devnull)
    with stdin_path.open("rb") as stdin, output.open("wb") as stdout, errors.open("wb") as stderr:
        subprocess.run([BUILD / "bin" / "measure", str(limit), report, *command], cwd=BUILT, stdin=stdin,
                       stdout=stdout, stderr=stderr, env=environment, check=True)
    wait_status, nanoseconds, kibibytes = map(int, report.read_text().split())
    status = os.waitstatus_to_exitcode(wait_status)
    if status == -signal.SIGKILL and nanoseconds / 1e9 >= limit:
        raise OutOfTime(f"still running after {limit:g} s")
    if status != 0:
        ending = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        raise Failure(": ".join([str(ending), *errors.read_text(errors="replace").strip().splitlines()[:1]]))
    if not case.is_right(output.read_bytes()):
        raise Failure("wrong output")
    return nanoseconds / 1e9, kibibytes


def take_turn(so_far: Report, case: Case, engine: Engine, method: Method, scratch: Path) -> None:
    result = so_far.results[case, engine.name]
    best = so_far.time(case, BEST_COLD) if engine.kind is Kind.COLD else None
    if best and method.skip_slow and result.seconds and min(result.seconds) > max(CHEAP_RUN, method.skip_slow * best):
        result.cut_short = True
    if result.failure or result.cut_short or result.stopped_at:
        return
    limit = method.timeout
    if best and not result.seconds:
        limit = min(limit, max(CHEAP_RUN, method.stop_slow * best))
    try:
        for earlier in engine.earlier_runs(case):
            run_once(engine, earlier, limit, scratch)
        seconds, kibibytes = run_once(engine, case, limit, scratch)
        result.seconds.append(seconds)
        result.kibibytes.append(kibibytes)
    except Failure as failure:
        if isinstance(failure, OutOfTime) and limit < method.timeout:
            result.stopped_at = limit
        else:
            result.failure = str(failure)
    shutil.rmtree(scratch / "cache", ignore_errors=True)
    print("x" if result.failure else ">" if result.stopped_at else ".", end="", file=sys.stderr, flush=True)


def run_case(case: Case, engines: list[Engine], method: Method, scratch: Path) -> Results:
    """The engines take turns, and a different one leads each round, so that a slow spell falls on all alike."""
    so_far = Report([case], engines, {(case, engine.name): Result() for engine in engines})
    deadline = time.monotonic() + method.fill
    for round_number in range(max(method.rounds, MOST_FILLING_ROUNDS)):
        if round_number >= method.rounds and time.monotonic() >= deadline:
            break
        lead = round_number % len(engines)
        for engine in engines[lead:] + engines[:lead]:
            take_turn(so_far, case, engine, method, scratch)
    return so_far.results


def describe_setting(engines: list[Engine]) -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    commit = full_name("HEAD")
    peers = dict.fromkeys(engine.program for engine in engines if engine.kind in (Kind.COLD, Kind.PRECOMPILED))
    programs = [f"wjit at {commit[:7]}" if commit else "wjit",
                *(f"the release at {engine.commit}" for engine in engines if engine.commit),
                *(version(program) for program in peers if program)]
    return (f"Measured on {datetime.date.today()} with {len(os.sched_getaffinity(0))} of the cores of "
            f"{model[1] if model else platform.machine()}: {', '.join(programs)}.")


def run_cases(cases: list[Case], engines: list[Engine], method: Method) -> Report:
    report = Report(cases, engines, {}, method.one_core, describe_setting(engines))
    with tempfile.TemporaryDirectory(prefix="wjit-bench-") as scratch:
        for number, case in enumerate(cases, 1):
            print(f"[{number}/{len(cases)}] {case.name} ", end="", file=sys.stderr, flush=True)
            if able := [engine for engine in engines if engine.takes(case)]:
                report.results.update(run_case(case, able, method, Path(scratch)))
            seconds = report.time(case, "wjit")
            print(f" wjit {seconds * 1000:.1f} ms" if seconds else "", file=sys.stderr)
    return report
