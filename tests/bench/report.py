"""The tables that end a benchmark run. They are Markdown, ready for the docs."""
from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import geometric_mean

from cases import AVERAGED, LENGTHS, Case
from engines import Engine, Kind

BEST_COLD = "best cold peer"
YARDSTICKS = ["native", "cranelift-pre", "llvm-pre", BEST_COLD, "wjit"]


@dataclass
class Result:
    """The runs of one case on one engine. One failure voids them all."""
    seconds: list[float] = field(default_factory=list)
    kibibytes: list[int] = field(default_factory=list)
    failure: str | None = None


Results = dict[tuple[Case, str], Result]


def print_table(title: str, rows: list[list[str]]) -> None:
    widths = [max(len(cell) for cell in column) for column in zip(*rows)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    print(f"\n{title}\n")
    for row in [rows[0], rule, *rows[1:]]:
        cells = [row[0].ljust(widths[0]), *(cell.rjust(width) for cell, width in zip(row[1:], widths[1:]))]
        print("| " + " | ".join(cells) + " |")


@dataclass
class Report:
    cases: list[Case]
    engines: list[Engine]
    results: Results

    def cold_times(self, case: Case) -> list[tuple[float, str]]:
        times = [(self.time(case, engine.name), engine.name) for engine in self.engines if engine.kind is Kind.COLD]
        return sorted((time, name) for time, name in times if time)

    def time(self, case: Case, engine: str) -> float | None:
        if engine == BEST_COLD:
            return next((time for time, _ in self.cold_times(case)), None)
        result = self.results.get((case, engine))
        return min(result.seconds) if result and not result.failure else None

    def ratio(self, case: Case, engine: str, yardstick: str) -> float | None:
        time, base = self.time(case, engine), self.time(case, yardstick)
        return time / base if time and base else None

    def mean(self, length: str, engine: str, yardstick: str) -> str:
        """Says how many workloads it covers, if not all."""
        cases = [case for case in self.cases if case.length == length and case.workload in AVERAGED]
        ratios = [ratio for case in cases if (ratio := self.ratio(case, engine, yardstick))]
        if not ratios:
            return ""
        partial = "" if len(ratios) == len(AVERAGED) else f"({len(ratios)} of {len(AVERAGED)}) "
        return f"{partial}{geometric_mean(ratios):.2f}"

    def mean_rows(self, pairs: list[tuple[str, str]]) -> list[list[str]]:
        rows = [[f"mean, {length}", *(self.mean(length, *pair) for pair in pairs)] for length in LENGTHS]
        return [row for row in rows if any(row[1:])]

    def print_figures(self, title: str, figure: Callable[[Result], float]) -> None:
        rows = [["case", *(engine.name for engine in self.engines)]]
        for case in self.cases:
            results = [self.results.get((case, engine.name)) for engine in self.engines]
            rows.append([case.name, *("" if not result else "failed" if result.failure else f"{figure(result):.1f}"
                                      for result in results)])
        print_table(title, rows)

    def print_ratios(self, engine: str) -> None:
        yardsticks = [name for name in YARDSTICKS
                      if name != engine and any(self.ratio(case, engine, name) for case in self.cases)]
        if not yardsticks:
            return
        rows = [["case", *yardsticks]]
        for case in self.cases:
            rows.append([case.name])
            for yardstick in yardsticks:
                ratio = self.ratio(case, engine, yardstick)
                peer = f"({self.cold_times(case)[0][1]}) " if ratio and yardstick == BEST_COLD else ""
                rows[-1].append(f"{peer}{ratio:.2f}" if ratio else "")
        rows += self.mean_rows([(engine, yardstick) for yardstick in yardsticks])
        print_table(f"Time of {engine} over that of each yardstick; below 1 is faster. Means are geometric.", rows)

    def print_tables(self) -> None:
        self.print_figures("Time in milliseconds: the fastest run, of the whole process",
                           lambda result: min(result.seconds) * 1000)
        self.print_figures("Peak resident memory in MiB: the largest of the runs",
                           lambda result: max(result.kibibytes) / 1024)
        names = [engine.name for engine in self.engines if engine.kind is not Kind.NATIVE] + [BEST_COLD]
        if rows := self.mean_rows([(name, "native") for name in names]):
            print_table("Time over native time: geometric means", [["", *names], *rows])
        for engine in self.engines:
            if engine.kind is Kind.WJIT:
                self.print_ratios(engine.name)
