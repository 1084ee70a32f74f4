"""The runs behind the figures in README.md and docs/performance.md, and the tables that they become.

A table stands in its page between `<!-- measured: NAME -->` and `<!-- end -->`. All its figures come from one run.
"""
import re
import sys
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, replace

from cases import APPLICATIONS, HELD_OUT, KOTLIN, LENGTHS, PROGRAMS, ROOT, Case
from charts import APPLICATIONS_CHART, LONG_CASES_CHART, RUN_LENGTHS_CHART, Chart
from engines import PROFILE_USES, Kind
from report import BEST_COLD, Report, format_table

PAGES = [ROOT / "README.md", ROOT / "docs" / "performance.md"]
CHARTS = ROOT / "docs" / "charts"
PAGE_WIDTH = 120
# These keep the whole run under an hour. The Method section of performance.md states all but the first.
METHOD = {"runs": 3, "stop_slow": 2, "skip_slow": 1.5, "fill": 8}

COLD_PEERS = ["v8", "jsc", "v8-turbofan", "cranelift", "singlepass", "wasm3"]
KOTLIN_PEERS = ["v8", "jsc"]
APPLICATION_TITLES = {"ruby": "Ruby 3.4", "pandoc": "pandoc", "llvm": "clang 22"}

# A column's title, and the two engines whose ratio it holds; or one engine, for its time.
Columns = dict[str, tuple[str, str]]
OVER_NATIVE = {"Over native": ("wjit", "native")}
OVER_BEST = {"Over the best cold peer": ("wjit", BEST_COLD)}
OVER_JSC = {"Over JavaScriptCore": ("wjit", "jsc")}
OVER_PRECOMPILED = {"Over precompiled LLVM": ("wjit", "llvm-pre")}
OVER_RELEASE = {"Over the release": ("wjit", "release")}
WITHOUT_PROFILE = {"`--no-pgo` over wjit": ("wjit-no-pgo", "wjit")}
NOISE = {"wjit again, over wjit": ("wjit-again", "wjit")}
WARM = "wjit-warm"
WARM_COLUMNS = {"Warm, ms": (WARM, ""), "Warm over cold": (WARM, "wjit"), "First run over cold": ("wjit-first", "wjit")}


def two_places(ratio: float | None) -> str:
    return f"{ratio:.2f}" if ratio else ""


def milliseconds(seconds: float | None) -> str:
    return f"{seconds * 1000:,.{0 if seconds >= 0.01 else 1}f}" if seconds else ""


def without_virtual(report: Report) -> Report:
    return replace(report, cases=[case for case in report.cases if case.workload != "virtual"])


def case_row(report: Report, case: Case, columns: Columns) -> list[str]:
    ratios = [report.ratio_cell(case, name, other) if other else milliseconds(report.time(case, name))
              for name, other in columns.values()]
    return [case.name, milliseconds(report.time(case, "wjit")), *ratios]


def mean_row(title: str, report: Report, length: str, columns: Columns) -> list[str]:
    return [f"**{title}**", milliseconds(report.mean_time(length, "wjit")),
            *(two_places(report.whole_mean(length, name, other)) if other
              else milliseconds(report.mean_time(length, name)) for name, other in columns.values())]


def ratio_table(report: Report, lengths: list[str], columns: Columns) -> str:
    """The averaged cases of each length with their mean, and then the other cases of those lengths."""
    rows = [["Case", "wjit, ms", *columns]]
    for length in lengths:
        if cases := report.averaged_cases(length):
            rows += [case_row(report, case, columns) for case in cases]
            rows.append(mean_row(f"Mean, {length}", report, length, columns))
            if any(case.workload == "virtual" for case in cases):
                rows.append(mean_row("Without virtual", without_virtual(report), length, columns))
    rows += [case_row(report, case, columns) for case in report.cases
             if case.length in lengths and case.workload not in report.averaged]
    return format_table(rows)


def method_note(report: Report, peers: list[str] = COLD_PEERS) -> str:
    counts = [len(result.seconds) for (_, name), result in report.results.items() if name == "wjit"]
    rounds = f"{min(counts)} to {max(counts)}" if min(counts) < max(counts) else str(counts[0])
    sentences = [f"The fastest of {rounds} round{'s' * (max(counts) > 1)}.", report.setting]
    if any(engine.kind is Kind.COLD for engine in report.engines):
        sentences += missing_peers(report, peers)
    for engine in report.engines:
        if failed := [case.name for (case, name), result in report.results.items()
                      if name == engine.name and result.failure]:
            sentences.append(f"`{engine.name}` fails on {', '.join(failed)}.")
    return textwrap.fill(" ".join(sentences), PAGE_WIDTH)


def missing_peers(report: Report, peers: list[str] = COLD_PEERS) -> list[str]:
    present = [engine.name for engine in report.engines]
    absent = [f"`{name}`" for name in peers if name not in present]
    return [f"The best peer was chosen without {', '.join(absent)}."] if absent else []


def headline_cells(report: Report, name: str) -> list[str]:
    for case in report.cases:
        if case.name == name and (time := report.time(case, "wjit")):
            return [f"{time:.2f} s", two_places(report.ratio(case, "wjit", BEST_COLD))]
    return ["not run", ""]


def applications_headline(report: Report) -> list[str]:
    rows = [["Application", "Long run", "Over the best peer", "Short run", "Over the best peer"]]
    rows += [[title, *headline_cells(report, f"{workload} long"), *headline_cells(report, f"{workload} short")]
             for workload, title in APPLICATION_TITLES.items()]
    long, short = (two_places(report.whole_mean(length, "wjit", BEST_COLD)) for length in ("long", "short"))
    return [format_table([*rows, ["**Geometric mean**", "", long, "", short]]), *missing_peers(report)]


def application_tables(report: Report) -> dict[str, list[str]]:
    report = replace(report, group="applications")
    shown = replace(report, engines=[engine for engine in report.engines
                                     if engine.name == "wjit" or engine.kind is Kind.COLD])
    columns = OVER_BEST | WITHOUT_PROFILE | OVER_RELEASE | NOISE
    return {"applications-headline": applications_headline(report),
            "applications": [ratio_table(report, ["long", "short", "medium"], columns), method_note(report)],
            "application-times": [format_table(shown.time_rows()),
                                  f"![Each application on each engine](charts/{APPLICATIONS_CHART.name}.svg)"],
            "application-memory": [format_table(shown.memory_rows())]}


def programs_headline(report: Report) -> list[str]:
    rows = [["Run length", "Native takes", "Over the best peer", "Over native code"]]
    for length in LENGTHS:
        rows.append([length.capitalize(), f"{milliseconds(report.mean_time(length, 'native'))} ms",
                     *(two_places(report.whole_mean(length, "wjit", name)) for name in (BEST_COLD, "native"))])
    return [format_table(rows), *missing_peers(report)]


def program_tables(report: Report) -> dict[str, list[str]]:
    programs, held_out = report.part("programs"), report.part("held-out")
    columns = OVER_NATIVE | OVER_BEST | OVER_JSC | OVER_PRECOMPILED | OVER_RELEASE
    return {"programs-headline": programs_headline(without_virtual(programs)),
            "long-programs": [ratio_table(programs, ["long"], columns | WITHOUT_PROFILE), method_note(report)],
            "held-out": [ratio_table(held_out, ["long"], columns | WITHOUT_PROFILE)],
            "short-programs": [ratio_table(programs, ["short", "medium"], columns)]}


def profile_tables(report: Report) -> dict[str, list[str]]:
    columns = {name.removeprefix("wjit-no-").capitalize(): (name, "wjit") for name in PROFILE_USES}
    table = ratio_table(replace(report, group="applications"), ["long"], columns | {"All": ("wjit-no-pgo", "wjit")})
    return {"profile-uses": [table, method_note(report)]}


def warm_headline(applications: Report, programs: Report) -> list[str]:
    rows = [["Runs", "Cold", "Warm", "Warm over native code"]]
    for title, part in ("Applications", applications), ("Programs", without_virtual(programs)):
        rows += [[f"{title}, {length}",
                  *(f"{milliseconds(part.mean_time(length, name))} ms" for name in ("wjit", WARM)),
                  two_places(part.whole_mean(length, WARM, "native"))]
                 for length in LENGTHS if part.averaged_cases(length)]
    return [format_table(rows)]


def cache_tables(report: Report) -> dict[str, list[str]]:
    applications, programs = report.part("applications"), report.part("programs")
    columns = WARM_COLUMNS | {"Warm from short, over cold": ("wjit-warm-from-short", "wjit")}
    yardsticks = {"Warm over native": (WARM, "native"), "Warm over precompiled Cranelift": (WARM, "cranelift-pre")}
    over_release = {"Warm over the release": (WARM, "release")}
    return {"warm-headline": warm_headline(applications, programs),
            "warm-applications": [ratio_table(applications, LENGTHS, columns | over_release), method_note(report)],
            "warm-programs": [ratio_table(programs, LENGTHS, columns | yardsticks | over_release)]}


def kotlin_tables(report: Report) -> dict[str, list[str]]:
    report = report.part("kotlin")
    times = ratio_table(report, ["medium", "short"], OVER_BEST | OVER_JSC | WITHOUT_PROFILE)
    shown = replace(report, engines=[engine for engine in report.engines if engine.name != "wjit-no-pgo"])
    return {"kotlin": [times, method_note(report, KOTLIN_PEERS)], "kotlin-memory": [format_table(shown.memory_rows())]}


def check_tables(report: Report) -> dict[str, list[str]]:
    columns = {"Fuel": ("wjit-fuel", "wjit"), "Explicit bounds": ("wjit-explicit", "wjit")}
    tables = [ratio_table(part, ["long"], columns) for part in report.parts()]
    return {"checks": [*tables, method_note(report)]}


@dataclass(frozen=True)
class Section:
    """One interleaved run, and what the docs show of it."""
    workloads: list[str]
    lengths: list[str]
    engines: list[str]
    tables: Callable[[Report], dict[str, list[str]]]  # by name, each as paragraphs
    charts: tuple[Chart, ...] = ()


SECTIONS = {
    "applications": Section([*APPLICATIONS, "hello", "esbuild", "yosys"], LENGTHS,
                            ["wjit", "wjit-no-pgo", "wjit-again", "release", *COLD_PEERS],
                            application_tables, (APPLICATIONS_CHART,)),
    "programs": Section([*PROGRAMS, "image-simd", *HELD_OUT], LENGTHS,
                        ["native", "wjit", "wjit-no-pgo", "release", *COLD_PEERS, "llvm-pre"],
                        program_tables, (LONG_CASES_CHART, RUN_LENGTHS_CHART)),
    "profile-uses": Section([*APPLICATIONS, "virtual"], ["long"], ["wjit", "wjit-no-pgo", *PROFILE_USES],
                            profile_tables),
    "cache": Section([*APPLICATIONS, *PROGRAMS, "esbuild", "yosys"], LENGTHS,
                     ["native", "wjit", "wjit-first", WARM, "wjit-warm-from-short", "release", "cranelift-pre"],
                     cache_tables),
    "kotlin": Section(KOTLIN, LENGTHS, ["wjit", "wjit-no-pgo", *KOTLIN_PEERS], kotlin_tables),
    "checks": Section([*APPLICATIONS, *PROGRAMS], ["long"], ["wjit", "wjit-fuel", "wjit-explicit"], check_tables),
}


def rewrite_pages(tables: dict[str, list[str]]) -> None:
    """Writes nothing unless every table has its place."""
    texts = {page: page.read_text() for page in PAGES}
    for name, paragraphs in tables.items():
        marks = re.compile(f"(<!-- measured: {name} -->\n).*?(<!-- end -->)", re.DOTALL)
        pages = [page for page in PAGES if marks.search(texts[page])]
        if not pages:
            sys.exit(f"bench: no page has a place for the table {name}")
        body = "".join(f"\n{paragraph}\n" for paragraph in paragraphs) + "\n"
        texts[pages[0]] = marks.sub(lambda found: found[1] + body + found[2], texts[pages[0]])
    for page, text in texts.items():
        page.write_text(text)


def publish(section: Section, report: Report) -> None:
    tables = section.tables(report)
    rewrite_pages(tables)
    print(f"Rewrote the docs' tables: {', '.join(tables)}")
    for chart in section.charts:
        chart.save(report, CHARTS)
