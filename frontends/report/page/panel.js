// ---- One function. Each of its views gives the `content` of the pane, and any `tools` that stay above that.

const MOST_BRANCHES = 300, MOST_CASES = 6, MOST_RELATIVES = 40, CHUNK_ROWS = 100;

function showCompilations(fn, details) {
  const titles = ["#", "Compiled for", "Cause", "#At", "#Took", "Thread", "Backend", "Result", "#Run time"];
  return table(titles, fn.compilations.map((made, at) => {
    const { cause, backend, declined, instructions, heat } = details.compilations[at];
    const sizes = `${count(instructions)} IR instructions` + (made.codeBytes ? `, ${count(made.codeBytes)} bytes` : "");
    return [String(at + 1), [swatch(made.tier), compilationTitle(made)], cause, time(made.start), time(made.took),
      made.inPlace ? "guest" : "background", backend, declined ? "declined: " + declined : sizes,
      made.codeBytes ? percent(sum(heat.map(([, samples]) => samples)), sampleCount) : ""];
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
  return { content: table(["Offset", "Block", "#Runs", "", "Probabilities"], rows),
    tools: branches.length > rows.length ? [note(`The ${rows.length} hottest of ${count(branches.length)}.`)] : [] };
}

function showTargets(sites) {
  return { content: table(["Offset", "#Calls", "", "Targets"],
    sites.map(site => [hex(site.offset), ...showOdds(commonestFirst(site.targets))])) };
}

// A decision about a call in an inlined copy goes under the one that made the copy.
function showDecisions(text) {
  const copies = new Map(), outermost = [], rows = [];
  for (const line of text.split("\n")) {
    const [, offset = "", words, copy, within] =
      line.match(/^(?:(0x[0-9a-f]+): )?(.*?)(?:, as copy (\d+))?(?:, in copy (\d+))?$/s);
    const decision = { offset, words, inner: [] };
    (copies.get(within)?.inner ?? outermost).push(decision);
    if (copy) copies.set(copy, decision);
  }
  const addRows = (decisions, depth) => {
    for (const { offset, words, inner } of decisions.sort((a, b) => (a.offset || Infinity) - (b.offset || Infinity))) {
      rows.push([offset, make("div", { className: depth ? "nested" : "", style: `--depth: ${depth}` }, words)]);
      addRows(inner, depth + 1);
    }
  };
  addRows(outermost, 0);
  return { content: table(["#Offset", "Decision and reason"], rows),
    tools: [note("An indented decision is about a call in the inlined copy above it.")] };
}

const shareBar = (part, whole, color) => bar([segment(part / whole, color)]);

function showRelatives(fn) {
  const link = frame => !isFunction(frame) ? frame.title
    : make("button", { className: "link", title: frame.name, onclick: () => goToFunction(frame) }, frame.brief);
  const list = (heading, relatives) => table([heading, "#Of the run", ""],
    commonestFirst([...relatives]).slice(0, MOST_RELATIVES).map(([frame, samples]) =>
      [make("span", { className: "name" }, link(frame)), percent(samples, sampleCount),
        shareBar(samples, fn.total, colorOf(frame))]));
  const { callers, callees } = findRelatives(fn);
  const parts = fn.ownIn.flatMap((samples, at) =>
    samples ? [`${ACTIVITIES[at].title} ${percent(samples, sampleCount)}`] : []);
  return { content: make("div", { className: "relatives" }, list("Called by", callers), list("Calls", callees)),
    tools: parts.length ? [note("Its own time: " + parts.join(" \u00b7 "))] : [] };
}

function showLines(fn, lines) {
  const unplaced = fn.own - sum(lines.map(({ samples }) => samples));
  const rows = lines.sort((a, b) => b.samples - a.samples).map(({ file, line, inlined, samples }) =>
    [percent(samples, sampleCount), shareBar(samples, fn.own, colorOf(fn)),
      make("span", { className: "name" }, line ? `${file}:${line}` : file),
      make("span", { className: "name" }, inlined)]);
  const caveat = `${plural(unplaced, "sample")} of its ${count(fn.own)} had no line; none has in an interpreter.`;
  return { content: table(["#Of the run", "", "Line", "Inlined from"], rows), tools: unplaced ? [note(caveat)] : [] };
}

// `weigh` gives a line's [heat, text for the margin].
function showListing(fn, { text, isCut }, weigh, caption) {
  const names = new Map(run.functions.filter(other => other.module === fn.module).map(f => [f.index, f.brief]));
  const lines = text.trimEnd().split("\n").filter(line => !line.startsWith(";;")), weights = lines.map(weigh);
  const most = largest(weights.map(([heat]) => heat));
  const rows = lines.map((line, at) => {
    const callee = names.get(Number(line.match(/(?:call |call func\[|jmp func\[)(\d+)\b/)?.[1]));
    const [heat, margin] = weights[at];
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
  // In the IR a block's lines are equally hot, and only the first has a count.
  const stops = rows.map((row, at) => [row, ...weights[at]]).filter(([, heat, margin]) => heat > 0 && margin)
    .sort((a, b) => b[1] - a[1]).map(([row]) => row);
  return { content: listing, stops, tools: [note(caption + (isCut ? " It is too long to be here in full." : ""))] };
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
  if (fn.total) views.push(["Callers and callees", () => showRelatives(fn)]);
  if (details.lines.length) views.push(["Source lines", () => showLines(fn, details.lines)]);
  if (details.profile?.branches.length) views.push(["Branches", () => showBranches(details.profile)]);
  if (sites.length) views.push(["Call targets", () => showTargets(sites)]);
  if (details.ir) views.push(["IR", () => showIr(fn, details)]);
  const hasSeveral = details.compilations.filter(made => made.code || made.decisions).length > 1;
  details.compilations.forEach((made, at) => {
    const suffix = hasSeveral ? " " + (at + 1) : "";
    if (made.decisions) views.push(["Decisions" + suffix, () => showDecisions(made.decisions)]);
    if (made.code) views.push(["Machine code" + suffix, () => showCode(fn, made)]);
  });
  return views;
}

// Buttons that go through a listing's lines from the hottest down. It starts at the hottest.
function makeStepper(pane, stops) {
  const place = make("small");
  let current = 0;
  const step = by => {
    stops[current].classList.remove("current");
    current = (current + by + stops.length) % stops.length;
    stops[current].classList.add("current");
    place.textContent = `${current + 1} of ${count(stops.length)}`;
    const top = element => element.getBoundingClientRect().top;
    pane.scrollTop += top(stops[current]) - top(pane) - pane.clientHeight / 2;
  };
  step(0);
  return [place, make("button", { onclick: () => step(-1) }, "Previous"),
    make("button", { onclick: () => step(1) }, "Next hottest")];
}

// A function that stayed in an interpreter is dumped only if it is made to reach Tier1.
function adviseOnListings(fn, details) {
  const lacksCode = details.compilations.some((made, at) => !made.code && fn.compilations[at].codeBytes);
  const dumps = [...details.ir ? [] : ["--dump-ir"], ...lacksCode ? ["--dump-asm"] : []];
  const flags = dumps.map(flag => `${flag}=${fn.index}`).join(" ");
  return flags ? note(`Not every listing is here: run with ${fn.tier === TIER1 ? "" : "--only tier1 "}${flags}.`) : [];
}

function makePanel(fn) {
  const details = JSON.parse(detailSources[fn.position].textContent), views = findViews(fn, details);
  const toolbar = make("div", { className: "tools" }), pane = make("div", { className: "pane" });
  const tabs = views.map(([title]) => make("button", { onclick: () => go({ tab: title }, true) }, title));
  const panel = make("tr", { className: "panel" }, make("td", { colSpan: COLUMNS.length },
    make("h3", {}, `${fn.module}:${fn.name}`), showCompilations(fn, details), make("nav", {}, tabs), toolbar, pane,
    adviseOnListings(fn, details)));
  panel.showTab = () => {
    const chosen = Math.max(views.findIndex(([title]) => title === view.tab), 0);
    const { content = "", tools = [], stops = [] } = views[chosen]?.[1]() ?? {};
    tabs.forEach((tab, at) => tab.ariaPressed = at === chosen);
    pane.replaceChildren(content);
    pane.scrollTop = 0;
    toolbar.replaceChildren(...tools, ...stops.length ? makeStepper(pane, stops) : []);
  };
  return panel;
}

