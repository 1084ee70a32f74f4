"""Draws a report as plain SVG. Each chart has a white ground of its own, so it reads alike on light and dark pages."""
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from statistics import geometric_mean

from cases import LENGTHS, Case
from engines import PROFILE_USES, RELEASE, Engine, Kind
from report import Report

WIDTH, MARGIN, LINE = 900, 20, 17
INK, FAINT_INK, GRID = "#1f2328", "#59636e", "#dde1e6"
# After Okabe and Ito, so that the colour-blind can tell them apart.
COLOURS = {"native": INK, "wjit": "#d55e00", "v8": "#0072b2", "v8-turbofan": "#56b4e9", "cranelift": "#009e73",
           "cranelift-pre": "#009e73", "singlepass": "#cc79a7", "wasm3": "#8c8c8c", "llvm-pre": "#6f42c1",
           "jsc": "#1b4f72"}
VARIANT_COLOURS = ["#e69f00", "#8c510a", "#b2182b", "#b8a800"]
UNCHARTED = {"wjit-again", RELEASE, *PROFILE_USES}  # too near to wjit to see

PANELS_IN_A_ROW, PANELS_TOP, NAME_WIDTH, VALUE_WIDTH = 5, 84, 115, 42
LONGEST_BAR = 4  # in multiples of the yardstick's time; a longer one is cut off
PLOT_WIDTH, PLOT_HEIGHT, PLOT_TOP = 290, 340, 100

Point = tuple[float, float]


@dataclass
class Drawing:
    title: str
    shapes: list[str] = field(default_factory=list)

    def text(self, x: float, y: float, words: str, anchor: str = "start", bold: bool = False, ink: str = INK) -> None:
        weight = ' font-weight="bold"' if bold else ""
        self.shapes.append(f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" fill="{ink}"{weight}>'
                           f'{escape(words)}</text>')

    def line(self, points: list[Point], colour: str, width: float = 1, dashed: bool = False) -> None:
        path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
        dashes = ' stroke-dasharray="5 3"' if dashed else ""
        self.shapes.append(f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="{width}"{dashes}/>')

    def dot(self, x: float, y: float, colour: str) -> None:
        self.shapes.append(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3" fill="{colour}"/>')

    def save(self, path: Path, height: float) -> Path:
        path.write_text("\n".join([
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}"'
            ' font-family="Helvetica, Arial, sans-serif" font-size="12">',
            f"<title>{escape(self.title)}</title>",
            f'<rect width="{WIDTH}" height="{height}" rx="8" fill="#fff"/>',
            f'<text x="{MARGIN}" y="32" font-size="17" font-weight="bold" fill="{INK}">{escape(self.title)}</text>',
            *self.shapes, "</svg>\n"]), encoding="utf-8")
        return path


def new_drawing(report: Report, title: str, explanation: str) -> Drawing:
    drawing = Drawing(title + (", on one core" if report.one_core else ""))
    drawing.text(MARGIN, 52, explanation, ink=FAINT_INK)
    return drawing


def choose_colours(report: Report) -> dict[Engine, str]:
    """The engines to draw: native, wjit and its variants, then the peers."""
    engines = sorted((engine for engine in report.engines if engine.name not in UNCHARTED),
                     key=lambda engine: engine.kind.value)
    variants = [engine for engine in engines if engine.name not in COLOURS]
    return {engine: COLOURS.get(engine.name) or VARIANT_COLOURS[variants.index(engine) % len(VARIANT_COLOURS)]
            for engine in engines}


@dataclass
class Bar:
    name: str
    colour: str
    ratio: float | None
    is_bound: bool  # the engine was stopped, and would have taken longer

    @property
    def label(self) -> str:
        assert self.ratio
        return f"> {math.floor(self.ratio * 10) / 10:.1f}" if self.is_bound else f"{self.ratio:.2f}"


def measure_bar(report: Report, cases: list[Case], name: str, colour: str, yardstick: str) -> Bar:
    """The geometric mean over the cases, if the engine has a figure for each."""
    pairs = [(report.time(case, name) or report.stopped_at(case, name), report.time(case, yardstick)) for case in cases]
    ratios = [time / base for time, base in pairs if time and base]
    return Bar(name, colour, geometric_mean(ratios) if len(ratios) == len(cases) else None,
               any(report.stopped_at(case, name) for case in cases))


def draw_panel(drawing: Drawing, column: int, top: float, title: str, bars: list[Bar]) -> None:
    width = (WIDTH - 2 * MARGIN - NAME_WIDTH) / PANELS_IN_A_ROW
    left, unit = MARGIN + NAME_WIDTH + column * width, (width - VALUE_WIDTH) / LONGEST_BAR
    drawing.text(left, top, title, bold=True)
    for row, bar in enumerate(bars, 1):
        y, right = top + row * LINE, left + unit * min(bar.ratio or 0, LONGEST_BAR)
        if column == 0:
            drawing.text(left - 8, y + 4, bar.name, "end", bold=bar.name == "wjit")
        if not bar.ratio:
            drawing.text(left + unit + 4, y + 4, "no figure", ink=FAINT_INK)
            continue
        drawing.line([(left, y), (right, y)], bar.colour, LINE - 5)
        if bar.ratio > LONGEST_BAR or bar.is_bound:
            drawing.line([(right - 12, y + LINE / 2), (right - 7, y - LINE / 2)], "#fff", 3)
        drawing.text(max(right, left + unit) + 4, y + 4, bar.label, bold=bar.name == "wjit")
    drawing.line([(left + unit, top + LINE / 2), (left + unit, top + (len(bars) + 0.5) * LINE)], INK)


def draw_panels(drawing: Drawing, top: float, part: Report, length: str, yardstick: str, prefix: str) -> float:
    """Draws a panel for the mean, whose title has the prefix, and one for each case. Returns the next free height."""
    cases = [case for case in part.cases if case.length == length and part.time(case, yardstick)]
    colours = {engine.name: colour for engine, colour in choose_colours(part).items() if engine.kind is not Kind.NATIVE
               and any(part.time(case, engine.name) or part.stopped_at(case, engine.name) for case in cases)}
    panels = [(case.workload, [case]) for case in cases]
    if averaged := part.averaged_cases(length):
        panels.insert(0, (f"{prefix}mean of {len(averaged)}", averaged))
    for start in range(0, len(panels) if colours else 0, PANELS_IN_A_ROW):
        for column, (title, shown) in enumerate(panels[start:start + PANELS_IN_A_ROW]):
            draw_panel(drawing, column, top, title,
                       [measure_bar(part, shown, name, colour, yardstick) for name, colour in colours.items()])
        top += (len(colours) + 2) * LINE + 6
    return top


def draw_applications(report: Report, path: Path) -> Path | None:
    drawing = new_drawing(report, "Applications, in multiples of wjit's time",
                          "Whole process, with no cache; shorter is faster. An engine marked > was stopped there.")
    top: float = PANELS_TOP
    for length in ("long", "short"):
        top = draw_panels(drawing, top, report.part("applications"), length, "wjit", f"{length}: ")
    return drawing.save(path, top - LINE) if top > PANELS_TOP else None


def draw_long_cases(report: Report, path: Path) -> Path | None:
    drawing = new_drawing(report, "Long runs, in multiples of native time",
                          "Whole process; shorter is faster. The upright line is native time. "
                          "Engines that end in -pre compiled beforehand. One marked > was stopped there.")
    top: float = PANELS_TOP
    for group, prefix in (("programs", ""), ("held-out", "held out: ")):
        top = draw_panels(drawing, top, report.part(group), "long", "native", prefix)
    return drawing.save(path, top - LINE) if top > PANELS_TOP else None


@dataclass
class Axis:
    """A logarithmic scale, from the pixel `start` to the pixel `end`, with a little room around its values."""
    values: list[float]
    start: float
    end: float

    def place(self, value: float) -> float:
        low, high = min(self.values) / 1.3, max(self.values) * 1.3
        return self.start + (self.end - self.start) * math.log(value / low) / math.log(high / low)

    def ticks(self) -> list[float]:
        steps = (1,) if max(self.values) / min(self.values) > 100 else (1, 2, 5)
        round_values = [step * 10.0 ** power for power in range(-3, 7) for step in steps]
        return [value for value in round_values if 0 <= (self.place(value) - self.start) / (self.end - self.start) <= 1]


def draw_line(drawing: Drawing, engine: Engine, colour: str, points: list[Point]) -> None:
    drawing.line(points, colour, 3 if engine.name == "wjit" else 1.5, dashed=engine.kind is Kind.PRECOMPILED)
    for x, y in points:
        drawing.dot(x, y, colour)


def draw_plot(drawing: Drawing, left: float, title: str, lengths: dict[str, float],
              lines: list[tuple[Engine, str, list[Point]]]) -> None:
    right, bottom = left + PLOT_WIDTH, PLOT_TOP + PLOT_HEIGHT
    across = Axis(list(lengths.values()), left, right)
    up = Axis([y for _, _, points in lines for _, y in points], bottom, PLOT_TOP)
    drawing.text(left, PLOT_TOP - 14, title, bold=True)
    for tick in up.ticks():
        drawing.line([(left, up.place(tick)), (right, up.place(tick))], GRID)
        drawing.text(left - 6, up.place(tick) + 4, f"{tick:,g}", "end", ink=FAINT_INK)
    for length, time in lengths.items():
        drawing.line([(across.place(time), PLOT_TOP), (across.place(time), bottom)], GRID)
        drawing.text(across.place(time), bottom + LINE, length, "middle")
        drawing.text(across.place(time), bottom + 2 * LINE, f"{time:,.1f} ms", "middle", ink=FAINT_INK)
    drawing.text((left + right) / 2, bottom + 3 * LINE + 4, "Run length, in native time", "middle")
    for engine, colour, points in reversed(lines):
        draw_line(drawing, engine, colour, [(across.place(x), up.place(y)) for x, y in points])


def draw_run_lengths(report: Report, path: Path) -> Path | None:
    lengths = {length: seconds * 1000 for length in LENGTHS if (seconds := report.mean_time(length, "native"))}
    if len(lengths) < 2:
        return None
    drawing = new_drawing(report, "Time against run length",
                          f"Whole process, geometric means of {len(report.averaged_cases(next(iter(lengths))))} "
                          "workloads; lower is faster. All axes are logarithmic. Dashed engines compiled beforehand.")
    multiples = []
    for engine, colour in choose_colours(report).items():
        if points := [(time, ratio) for length, time in lengths.items()
                      if (ratio := report.whole_mean(length, engine.name, "native"))]:
            multiples.append((engine, colour, points))
    times = [(engine, colour, [(x, x * y) for x, y in points]) for engine, colour, points in multiples]
    draw_plot(drawing, 70, "Time in milliseconds", lengths, times)
    draw_plot(drawing, 130 + PLOT_WIDTH, "The same, in multiples of native time", lengths, multiples)
    for row, (engine, colour, _) in enumerate(multiples):
        x, y = 155 + 2 * PLOT_WIDTH, PLOT_TOP + 8 + row * (LINE + 4)
        draw_line(drawing, engine, colour, [(x, y), (x + 30, y)])
        drawing.text(x + 40, y + 4, engine.name, bold=engine.name == "wjit")
    return drawing.save(path, PLOT_TOP + PLOT_HEIGHT + 4 * LINE + 8)


@dataclass(frozen=True)
class Chart:
    name: str
    need: str
    draw: Callable[[Report, Path], Path | None]

    def save(self, report: Report, folder: Path) -> None:
        name = self.name + ("-one-core.svg" if report.one_core else ".svg")
        path = self.draw(report, folder / name)
        print(f"Drew {path}" if path else f"Did not draw {name}, which needs {self.need}")


APPLICATIONS_CHART = Chart("applications", "an application on wjit", draw_applications)
LONG_CASES_CHART = Chart("long-cases", "a long case, natively and on another engine", draw_long_cases)
RUN_LENGTHS_CHART = Chart("run-lengths", "native times at two lengths", draw_run_lengths)


def draw_charts(report: Report, folder: Path) -> None:
    for chart in (APPLICATIONS_CHART, LONG_CASES_CHART, RUN_LENGTHS_CHART):
        chart.save(report, folder)
