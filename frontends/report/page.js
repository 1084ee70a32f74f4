// Draws the report from the JSON that describe.c embeds. Text from the run reaches the page only as text nodes.
"use strict";

const PLACES = [
  ["Tier0", "tier0"], ["Instrumented Tier0", "instrumented"], ["Tier1", "tier1"],
  ["Compiling in place", "compiler"], ["Runtime, host and waiting", "host"], ["Loading", "loading"],
].map(([title, name]) => ({ title, color: getComputedStyle(document.body).getPropertyValue("--" + name) }));
const TIER1 = 2, COMPILER = 3;
const PAGE_ROWS = 100, MOST_BRANCHES = 300, MOST_CASES = 6, AXIS_TICKS = 5, CHUNK_ROWS = 100;

const run = JSON.parse(document.querySelector("script.overview").textContent);
const detailSources = document.getElementsByClassName("details"); // fills up as the page loads
const byId = id => document.getElementById(id);
const sum = numbers => numbers.reduce((total, number) => total + number, 0);
const largest = numbers => numbers.reduce((most, number) => Math.max(most, number), 0);
const shares = PLACES.map((_, place) => sum(run.slices.map(slice => slice[place])));
const sampleCount = sum(shares);

// ---- Small parts.

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat()) element.append(child);
  return element;
}

const grouping = new Intl.NumberFormat("en");
const count = number => grouping.format(number);
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const percent = (part, whole) => (whole ? 100 * part / whole : 0).toFixed(1) + "%";
const hex = number => "0x" + number.toString(16);
const note = text => make("p", { className: "note" }, text);
const compilationTitle = made => PLACES[made.tier].title + (made.atLoop && made.tier === TIER1 ? "-OSR" : "");

function time(microseconds) {
  const [value, unit] = microseconds >= 1e6 ? [microseconds / 1e6, "s"]
    : microseconds >= 1e3 ? [microseconds / 1e3, "ms"] : [microseconds, "\u00b5s"];
  return `${Number(value.toPrecision(3))} ${unit}`;
}

const swatch = place => make("span", { className: "swatch", style: `background: ${PLACES[place].color}` });
const segment = (size, color, title = "") => make("span", { title, style: `flex: ${size}; background: ${color}` });
const bar = segments => make("div", { className: "bar" }, segments);

// A heading that starts with "#" is for a column of numbers.
function table(headings, rows) {
  const cell = (tag, content, column) => make(tag, { className: headings[column][0] === "#" ? "number" : "" }, content);
  return make("table", {}, make("tr", {}, headings.map((text, column) => cell("th", text.replace("#", ""), column))),
    rows.map(row => make("tr", {}, row.map((content, column) => cell("td", content, column)))));
}

// ---- The run as a whole.

// A function's moves are the times at which it first had code of a higher tier.
function digest(fn, position) {
  fn.position = position;
  fn.moves = [];
  for (const made of fn.compilations)
    if (!made.declined && made.tier > (fn.moves.at(-1)?.tier ?? -1))
      fn.moves.push({ tier: made.tier, at: made.start + made.took });
  fn.tier = fn.moves.at(-1)?.tier ?? -1;
  fn.took = sum(fn.compilations.map(made => made.took));
  fn.codeBytes = sum(fn.compilations.map(made => made.codeBytes));
  fn.title = hasOneModule ? fn.name : `${fn.module}:${fn.name}`;
}

// Each column is a stack of [place, share of the height].
function drawColumns(id, columns) {
  const canvas = byId(id);
  canvas.style.height ||= canvas.height + "px";
  const width = canvas.width = canvas.clientWidth * devicePixelRatio;
  const height = canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = canvas.getContext("2d"), edge = position => Math.round(position * width / columns.length);
  columns.forEach((column, position) => {
    let top = height;
    for (const [place, share] of column) {
      top -= share * height;
      pen.fillStyle = PLACES[place].color;
      pen.fillRect(edge(position), top, edge(position + 1) - edge(position), share * height);
    }
  });
}

function drawTimeline() {
  const sliceLength = run.length / run.slices.length;
  const sliceOf = at => Math.min(Math.floor(at / sliceLength), run.slices.length - 1);
  // In a short run most slices fall between two samples, and take after the next.
  const reach = Math.ceil(run.interval / sliceLength) + 1;
  const filled = run.slices.map((slice, at) => run.slices.slice(at, at + reach).find(sum) ?? slice);
  drawColumns("time", filled.map(slice => slice.map((samples, place) => [place, samples / (sum(slice) || 1)])));

  const busy = run.slices.map(() => 0), population = run.slices.map(() => [0, 0, 0]);
  for (const fn of run.functions) {
    for (const { start, took } of fn.compilations.filter(made => !made.inPlace))
      for (let at = sliceOf(start); at <= sliceOf(start + took); at++)
        busy[at] += Math.min(start + took, (at + 1) * sliceLength) - Math.max(start, at * sliceLength);
    fn.moves.forEach((move, position) => {
      population[sliceOf(move.at)][move.tier]++;
      if (position > 0) population[sliceOf(move.at)][fn.moves[position - 1].tier]--;
    });
  }
  for (let at = 1; at < population.length; at++)
    population[at] = population[at].map((change, tier) => change + population[at - 1][tier]);
  drawColumns("background", busy.map(length => [[COMPILER, length / sliceLength]]));
  drawColumns("population",
    population.map(tiers => tiers.map((functions, tier) => [tier, functions / (run.functions.length || 1)]).reverse()));
}

function showOverview() {
  document.title = "wjit report: " + run.command;
  byId("command").append(run.command);
  const inBackground = sum(run.functions.flatMap(fn => fn.compilations).map(made => made.inPlace ? 0 : made.took));
  const optimized = run.functions.filter(fn => fn.tier === TIER1).length;
  byId("facts").append([`${run.outcome} after ${time(run.length)}`,
    `${plural(run.functions.length, "function")}, ${count(optimized)} in Tier1`,
    `${time(inBackground)} of compiling in the background`, "wjit " + run.version].join(" \u00b7 "));
  byId("sampling").append(`${plural(sampleCount, "sample")} of the guest's thread, one every ${time(run.interval)}`);
  PLACES.forEach(({ title, color }, place) => {
    byId("shares").append(segment(shares[place], color, title));
    byId("legend").append(make("span", {}, swatch(place), title + " ",
      make("strong", {}, percent(shares[place], sampleCount))));
  });
  byId("population-label").append(`${plural(run.functions.length, "function")}, by tier`);
  for (let tick = 0; tick <= AXIS_TICKS; tick++)
    byId("axis").append(make("span", {}, tick ? time(run.length * tick / AXIS_TICKS) : "0"));
  drawTimeline();
  addEventListener("resize", drawTimeline);
}

// ---- One function.

function showCompilations(fn, details) {
  const titles = ["Compiled for", "Cause", "#At", "#Took", "Thread", "Backend", "Result"];
  return table(titles, fn.compilations.map((made, at) => {
    const { cause, backend, declined, instructions } = details.compilations[at];
    const sizes = `${count(instructions)} IR instructions` + (made.codeBytes ? `, ${count(made.codeBytes)} bytes` : "");
    return [[swatch(made.tier), compilationTitle(made)], cause, time(made.start), time(made.took),
      made.inPlace ? "guest" : "background", backend, declined ? "declined: " + declined : sizes];
  }));
}

function showOdds(outcomes) {
  const total = sum(outcomes.map(([, times]) => times)), shown = outcomes.slice(0, MOST_CASES);
  const shade = at => `color-mix(in srgb, var(--compiler) ${100 / (1 + 1.5 * at)}%, transparent)`;
  return [count(total), bar(outcomes.map(([label, times], at) => segment(times / total, shade(at), label))),
    shown.map(([label, times]) => `${label} ${percent(times, total)}`).join(" \u00b7 ") +
      (outcomes.length > shown.length ? ` \u00b7 and ${count(outcomes.length - shown.length)} more` : "")];
}

const commonestFirst = outcomes => outcomes.filter(([, times]) => times > 0).sort((a, b) => b[1] - a[1]);

function showBranches({ branches, blocks }) {
  const label = (branch, at) => !branch.isSwitch ? ["true", "false"][at]
    : at === branch.edges.length - 1 ? "default" : "case " + at;
  const hottest = branches.sort((a, b) => blocks[b.block] - blocks[a.block]).slice(0, MOST_BRANCHES);
  const rows = hottest.map(branch => {
    const outcomes = branch.edges.map(([target, times], at) => [`${label(branch, at)} \u2192 b${target}`, times]);
    return [hex(branch.offset), "b" + branch.block, ...showOdds(branch.isSwitch ? commonestFirst(outcomes) : outcomes)];
  });
  return [table(["Offset", "Block", "#Runs", "", "Probabilities"], rows),
    ...(branches.length > rows.length ? [note(`The ${rows.length} hottest of ${count(branches.length)}.`)] : [])];
}

function showTargets(sites) {
  return table(["Offset", "#Calls", "", "Targets"],
    sites.map(site => [hex(site.offset), ...showOdds(commonestFirst(site.targets))]));
}

function showDecisions(text) {
  const split = line => line.match(/^(0x[0-9a-f]+): (.*)/s)?.slice(1) ?? ["", line];
  return table(["#Offset", "Decision and reason"], text.split("\n").map(split));
}

// `weigh` gives a line's [heat, text for the margin].
function showListing(fn, { text, isCut }, weigh, caption) {
  const names = new Map(run.functions.filter(other => other.module === fn.module).map(f => [f.index, f.name]));
  const lines = text.trimEnd().split("\n").filter(line => !line.startsWith(";;")), weights = lines.map(weigh);
  const most = largest(weights.map(([heat]) => heat));
  const rows = lines.map((line, at) => {
    const callee = names.get(Number(line.match(/\bcall (?:func\[)?(\d+)\b/)?.[1])), [heat, margin] = weights[at];
    const row = make("div", {}, callee && !callee.startsWith("func[") ? `${line}  ; ${callee}` : line);
    if (margin) row.dataset.count = margin;
    if (heat > 0) row.style.background = `rgb(240 100 40 / ${0.08 + 0.42 * Math.sqrt(heat / most)})`;
    if (heat > 0 && heat === most) row.className = "hottest";
    return row;
  });
  // The browser lays out only the chunks that are in view.
  const chunks = [];
  for (let at = 0; at < rows.length; at += CHUNK_ROWS) chunks.push(make("pre", {}, rows.slice(at, at + CHUNK_ROWS)));
  const listing = make("div", { className: "listing" }, chunks);
  return [note(caption + (isCut ? " It is too long to be here in full." : "")), listing];
}

function showIr(fn, { ir, profile }) {
  let runs = 0;
  return showListing(fn, ir, line => {
    const block = line.match(/^b(\d+)/);
    if (block || line === "}") runs = profile?.blocks[block?.[1]] ?? 0;
    return [runs, block && profile ? count(runs) : ""];
  }, "Before optimization. " + (profile ? `Shaded by each block's runs while it was profiled, over ${
    plural(profile.calls, "call")}.` : "The function was not profiled."));
}

function showCode(fn, made) {
  const heat = new Map(made.heat), total = sum([...heat.values()]);
  const text = made.code.text.replace(/\b0x0{4,}(?=\w)/g, "0x");
  return showListing(fn, { ...made.code, text }, line => {
    const samples = heat.get(parseInt(line, 16)) ?? 0;
    return [samples, samples ? percent(samples, total) : ""];
  }, `Shaded by ${plural(total, "sample")}. A sample tends to land just after the instruction that was slow.`);
}

// The [title, function that shows it] of each view that has anything to show.
function findViews(fn, details) {
  const views = [], sites = details.profile?.sites.filter(site => site.targets.length) ?? [];
  if (details.profile?.branches.length) views.push(["Branches", () => showBranches(details.profile)]);
  if (sites.length) views.push(["Call targets", () => showTargets(sites)]);
  if (details.ir) views.push(["IR", () => showIr(fn, details)]);
  details.compilations.forEach((made, at) => {
    const suffix = fn.compilations[at].atLoop ? `, ${made.cause}` : "";
    if (made.decisions) views.push(["Decisions" + suffix, () => showDecisions(made.decisions)]);
    if (made.code) views.push(["Machine code" + suffix, () => showCode(fn, made)]);
  });
  return views;
}

function openPanel(row, fn) {
  const details = JSON.parse(detailSources[fn.position].textContent), pane = make("div", { className: "pane" });
  const tabs = findViews(fn, details).map(([title, show]) => make("button", {
    onclick() {
      for (const tab of tabs) tab.ariaPressed = tab === this;
      pane.replaceChildren(...[show()].flat());
      const top = element => element.getBoundingClientRect().top;
      pane.scrollTop = 0;
      pane.scrollTop = top(pane.querySelector(".hottest") ?? pane) - top(pane) - pane.clientHeight / 2;
    },
  }, title));
  const isWhole = details.ir && details.compilations.every((made, at) => made.code || !fn.compilations[at].codeBytes);
  row.after(make("tr", { className: "panel" }, make("td", { colSpan: COLUMNS.length },
    make("h3", {}, `${fn.module}:${fn.name}`), showCompilations(fn, details), make("nav", {}, tabs), pane,
    isWhole ? [] : note(`Not every listing is here: use --dump-ir=${fn.index} or --dump-asm=${fn.index}.`))));
  tabs[0]?.click();
}

// ---- The table of functions.

function lifeline(fn) {
  const end = at => fn.moves[at]?.at ?? run.length;
  const stay = ({ tier, at }, position) =>
    segment((end(position + 1) - at) / run.length, PLACES[tier].color, `${PLACES[tier].title} from ${time(at)}`);
  return bar([segment(end(0) / run.length, "none"), ...fn.moves.map(stay)]);
}

// Columns of numbers sort largest first.
const COLUMNS = [
  { title: "Function", width: "auto", className: "name", key: fn => fn.title, show: fn => fn.title },
  { title: "Index", width: "70px", className: "number", key: fn => fn.index, show: fn => String(fn.index) },
  { title: "Run time", width: "95px", className: "number", key: fn => fn.samples,
    hint: "The share of all samples that fell in its machine code, with what that inlined",
    show: fn => fn.codeBytes ? percent(fn.samples, sampleCount) : "" },
  { title: "Tier", width: "165px", className: "", key: fn => -fn.tier,
    show: fn => fn.tier < 0 ? "declined" : [swatch(fn.tier), PLACES[fn.tier].title] },
  { title: "Timeline", width: "19%", className: "", key: fn => fn.compilations[0].start, show: lifeline },
  { title: "Compiling", width: "105px", className: "number", key: fn => fn.took, show: fn => time(fn.took) },
  { title: "Wasm", width: "80px", className: "number", key: fn => fn.wasmBytes, hint: "Bytes",
    show: fn => count(fn.wasmBytes) },
  { title: "Code", width: "80px", className: "number", key: fn => fn.codeBytes, hint: "Bytes of machine code",
    show: fn => fn.codeBytes ? count(fn.codeBytes) : "" },
];
const view = { column: COLUMNS[2], direction: -1, rows: PAGE_ROWS };

function makeRow(fn) {
  const row = make("tr", { className: "function", tabIndex: 0, title: fn.title },
    COLUMNS.map(({ className, show }) => make("td", { className }, show(fn))));
  row.onclick = () => {
    if (document.readyState === "loading") return addEventListener("DOMContentLoaded", row.onclick);
    row.ariaExpanded = row.ariaExpanded !== "true";
    if (row.ariaExpanded === "true") openPanel(row, fn);
    else row.nextElementSibling.remove();
  };
  row.onkeydown = event => { if (event.key === "Enter") row.click(); };
  return row;
}

function showFunctions() {
  const wanted = byId("search").value.trim().toLowerCase(), { key } = view.column;
  const found = run.functions.filter(fn => fn.title.toLowerCase().includes(wanted) || String(fn.index) === wanted);
  found.sort((a, b) => view.direction * ((key(a) > key(b)) - (key(a) < key(b))));
  byId("functions").tBodies[0].replaceChildren(...found.slice(0, view.rows).map(makeRow));
  byId("count").textContent =
    `${count(Math.min(found.length, view.rows))} of ${count(found.length)}; choose one for details`;
  byId("more").hidden = found.length <= view.rows;
  for (const column of COLUMNS)
    column.heading.ariaSort = column !== view.column ? null : view.direction > 0 ? "ascending" : "descending";
}

function setUpTable() {
  const change = changes => { Object.assign(view, changes); showFunctions(); };
  for (const column of COLUMNS) {
    const first = column.className === "number" ? -1 : 1;
    const onclick = () => change({ column, direction: view.column === column ? -view.direction : first });
    column.heading = make("th", { className: first < 0 ? "number" : "", style: `width: ${column.width}` },
      make("button", { onclick, title: column.hint ?? "" }, column.title));
    byId("functions").tHead.rows[0].append(column.heading);
  }
  byId("search").oninput = () => change({ rows: PAGE_ROWS });
  byId("more").onclick = () => change({ rows: 2 * view.rows });
  showFunctions();
}

const hasOneModule = run.functions.every(fn => fn.module === run.functions[0].module);
run.functions.forEach(digest);
showOverview();
setUpTable();
