"""The figures of a benchmark run, saved as JSON or printed as Markdown tables, ready for the docs."""
import json
import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import geometric_mean

from cases import AVERAGED, GROUPS, LENGTHS, Case
from engines import PROFILE_USES, RELEASE, Engine, Kind

BEST_COLD = "best cold peer"
YARDSTICKS = ["native", "cranelift-pre", "llvm-pre", BEST_COLD, "jsc", RELEASE, "wjit"]


@dataclass
class Result:
    """The runs of one case on one engine. One failure voids them all."""
    seconds: list[float] = field(default_factory=list)
    kibibytes: list[int] = field(default_factory=list)
    failure: str | None = None
    cut_short: bool = False  # by --skip-slow
    stopped_at: float | None = None  # by --stop-slow, after this many seconds of its first run

    def time_cell(self) -> str:
        if self.stopped_at:
            return f"> {math.floor(self.stopped_at * 1000):,}"
        return self.cell(min(self.seconds, default=0) * 1000)

    def memory_cell(self) -> str:
        return "stopped" if self.stopped_at else self.cell(max(self.kibibytes, default=0) / 1024)

    def cell(self, figure: float) -> str:
        if self.failure:
            return "failed"
        return f"{figure:,.{0 if figure >= 100 else 1}f}{'*' if self.cut_short else ''}" if self.seconds else "skipped"


Results = dict[tuple[Case, str], Result]


def format_table(rows: list[list[str]]) -> str:
    widths = [max(2, *map(len, column)) for column in zip(*rows)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    lines = [[row[0].ljust(widths[0]), *(cell.rjust(width) for cell, width in zip(row[1:], widths[1:]))]
             for row in [rows[0], rule, *rows[1:]]]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def print_table(title: str, rows: list[list[str]]) -> None:
    print(f"\n{title}\n\n{format_table(rows)}")


@dataclass
class Report:
    cases: list[Case]
    engines: list[Engine]
    results: Results
    one_core: bool = False
    setting: str = ""  # the day, the machine and the versions, as a sentence
    group: str = "programs"  # which workloads the means are over

    def part(self, group: str) -> "Report":
        return replace(self, cases=[case for case in self.cases if case.group == group], group=group)

    def parts(self) -> list["Report"]:
        return [part for part in map(self.part, GROUPS) if part.cases]

    @property
    def averaged(self) -> list[str]:
        return AVERAGED[self.group]

    @property
    def passed(self) -> bool:
        """A peer's failure is not ours."""
        ours = {engine.name for engine in self.engines if engine.kind in (Kind.WJIT, Kind.NATIVE)}
        return not any(result.failure and name in ours for (_, name), result in self.results.items())

    def averaged_cases(self, length: str) -> list[Case]:
        return [case for case in self.cases if case.length == length and case.workload in self.averaged]

    def cold_times(self, case: Case) -> list[tuple[float, str]]:
        times = [(self.time(case, engine.name), engine.name) for engine in self.engines if engine.kind is Kind.COLD]
        return sorted((time, name) for time, name in times if time)

    def time(self, case: Case, engine: str) -> float | None:
        if engine == BEST_COLD:
            return next((time for time, _ in self.cold_times(case)), None)
        result = self.results.get((case, engine))
        return min(result.seconds) if result and result.seconds and not result.failure else None

    def stopped_at(self, case: Case, engine: str) -> float | None:
        return self.results.get((case, engine), Result()).stopped_at

    def ratio(self, case: Case, engine: str, yardstick: str) -> float | None:
        time, base = self.time(case, engine), self.time(case, yardstick)
        return time / base if time and base else None

    def ratio_cell(self, case: Case, engine: str, yardstick: str) -> str:
        """Names the best cold peer. Over a peer that was stopped, the ratio is only a bound."""
        time, stopped_at = self.time(case, engine), self.stopped_at(case, yardstick)
        if time and stopped_at:
            return f"< {math.ceil(time / stopped_at * 100) / 100:.2f}"
        ratio = self.ratio(case, engine, yardstick)
        peer = f"({self.cold_times(case)[0][1]}) " if ratio and yardstick == BEST_COLD else ""
        return f"{peer}{ratio:.2f}" if ratio else ""

    def mean_time(self, length: str, engine: str) -> float | None:
        """None unless the engine ran every case, so that any two such means compare."""
        cases = self.averaged_cases(length)
        times = [time for case in cases if (time := self.time(case, engine))]
        return geometric_mean(times) if times and len(times) == len(cases) else None

    def whole_mean(self, length: str, engine: str, yardstick: str) -> float | None:
        time, base = self.mean_time(length, engine), self.mean_time(length, yardstick)
        return time / base if time and base else None

    def mean(self, length: str, engine: str, yardstick: str) -> str:
        """Says how many workloads it covers, if not all."""
        ratios = [ratio for case in self.averaged_cases(length) if (ratio := self.ratio(case, engine, yardstick))]
        if not ratios:
            return ""
        partial = "" if len(ratios) == len(self.averaged) else f"({len(ratios)} of {len(self.averaged)}) "
        return f"{partial}{geometric_mean(ratios):.2f}"

    def mean_rows(self, pairs: list[tuple[str, str]]) -> list[list[str]]:
        rows = [[f"mean, {length}", *(self.mean(length, *pair) for pair in pairs)] for length in LENGTHS]
        return [row for row in rows if any(row[1:])]

    def figure_rows(self, cell: Callable[[Result], str]) -> list[list[str]]:
        rows = [["case", *(engine.name for engine in self.engines)]]
        for case in self.cases:
            results = [self.results.get((case, engine.name)) for engine in self.engines]
            rows.append([case.name, *(cell(result) if result else "" for result in results)])
        return rows

    def time_rows(self) -> list[list[str]]:
        return self.figure_rows(Result.time_cell)

    def memory_rows(self) -> list[list[str]]:
        return self.figure_rows(Result.memory_cell)

    def print_ratios(self, engine: str) -> None:
        yardsticks = [name for name in YARDSTICKS
                      if name != engine and any(self.ratio_cell(case, engine, name) for case in self.cases)]
        if not yardsticks:
            return
        rows = [["case", *yardsticks]]
        rows += [[case.name, *(self.ratio_cell(case, engine, name) for name in yardsticks)] for case in self.cases]
        rows += self.mean_rows([(engine, yardstick) for yardstick in yardsticks])
        print_table(f"Time of {engine} over that of each yardstick; below 1 is faster. Means are geometric.", rows)

    def print_profile_worth(self) -> None:
        present = [engine.name for engine in self.engines]
        names = [name for name in ("wjit-no-pgo", *PROFILE_USES, "wjit-again") if name in present]
        if "wjit" not in present or PROFILE_USES.keys().isdisjoint(names):
            return
        rows = [[case.name, *(self.ratio_cell(case, name, "wjit") for name in names)] for case in self.cases]
        print_table("Time with a use of the profile switched off, over that of wjit; above 1, the use helps",
                    [["case", *names], *rows, *self.mean_rows([(name, "wjit") for name in names])])

    def print_tables(self) -> None:
        print(f"\n## {self.group.capitalize()}")
        print_table("Time in milliseconds: the fastest run, of the whole process", self.time_rows())
        print_table("Peak resident memory in MiB: the largest of the runs", self.memory_rows())
        names = [engine.name for engine in self.engines if engine.kind is not Kind.NATIVE] + [BEST_COLD]
        if rows := self.mean_rows([(name, "native") for name in names]):
            print_table("Time over native time: geometric means", [["", *names], *rows])
        for engine in self.engines:
            if engine.kind is Kind.WJIT and engine.name not in (*PROFILE_USES, RELEASE):
                self.print_ratios(engine.name)
        self.print_profile_worth()

    def save(self, path: Path) -> None:
        rows = [{"workload": case.workload, "length": case.length, "engine": name, "one_core": self.one_core,
                 "setting": self.setting, **vars(result)} for (case, name), result in self.results.items()]
        path.write_text(json.dumps(rows, indent=1) + "\n")


def load_report(paths: list[Path], cases: list[Case], known: list[Engine]) -> Report:
    """Reads what Report.save wrote of these cases. Where two files have the same case and engine, the later counts."""
    by_name = {case.name: case for case in cases}
    results: Results = {}
    pinnings = set()
    settings: dict[str, None] = {}
    for path in paths:
        try:
            for row in json.loads(path.read_bytes()):
                pinnings.add(row["one_core"])
                settings[row.get("setting", "")] = None
                if case := by_name.get(f"{row['workload']} {row['length']}"):
                    results[case, row["engine"]] = Result([*map(float, row["seconds"])], [*map(int, row["kibibytes"])],
                                                          row["failure"], row["cut_short"], row.get("stopped_at"))
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"{path} is not a file that --json saved") from error
    if len(pinnings) > 1:
        raise ValueError("figures taken with and without --one-core do not compare")
    engines = {engine.name: engine for engine in known}
    return Report([case for case in cases if any(saved == case for saved, _ in results)],
                  [engines.get(name, Engine(name, Kind.WJIT, None)) for name in dict.fromkeys(n for _, n in results)],
                  results, True in pinnings, " ".join(settings).strip())
