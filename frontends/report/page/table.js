// ---- The table of functions.

const PAGE_ROWS = 100;

function lifeline(fn) {
  const end = at => fn.moves[at]?.at ?? run.length;
  const stay = ({ tier, at }, position) =>
    segment((end(position + 1) - at) / run.length, ACTIVITIES[tier].color,
      `${ACTIVITIES[tier].title} from ${time(at)}`);
  return bar([segment(end(0) / run.length, "none"), ...fn.moves.map(stay)]);
}

function showTier(fn) {
  if (fn.tier < TIER1 && (fn.ownIn[TIER1] > 0 || fn.compilations.length === 0))
    return [swatch(TIER1), "Inlined in Tier1"];
  return fn.tier < 0 ? "declined" : [swatch(fn.tier), ACTIVITIES[fn.tier].title];
}

const shareOfRun = samples => samples ? percent(samples, sampleCount) : "";

// Columns of numbers sort largest first.
const COLUMNS = [
  { id: "name", title: "Function", width: "auto", className: "name", key: fn => fn.brief, show: fn => fn.brief },
  { id: "index", title: "Index", width: "62px", className: "number", key: fn => fn.index,
    show: fn => String(fn.index) },
  { id: "own", title: "Own", width: "66px", className: "number", key: fn => fn.own, show: fn => shareOfRun(fn.own),
    hint: "The share of all samples in its own code, in any tier, and in what wjit or the host did for it" },
  { id: "total", title: "Total", width: "70px", className: "number", key: fn => fn.total,
    show: fn => shareOfRun(fn.total), hint: "The same, with all that it called" },
  { id: "tier", title: "Tier", width: "170px", className: "", key: fn => -fn.tier, show: showTier },
  { id: "timeline", title: "Timeline", width: "11%", className: "", key: fn => fn.compilations[0]?.start ?? run.length,
    show: lifeline },
  { id: "compiling", title: "Compiling", width: "98px", className: "number", key: fn => fn.took,
    show: fn => time(fn.took) },
  { id: "wasm", title: "Wasm", width: "74px", className: "number", key: fn => fn.wasmBytes, hint: "Bytes",
    show: fn => count(fn.wasmBytes) },
  { id: "code", title: "Code", width: "74px", className: "number", key: fn => fn.codeBytes,
    hint: "Bytes of machine code", show: fn => fn.codeBytes ? count(fn.codeBytes) : "" },
];

const naturally = new Intl.Collator("en", { numeric: true }).compare;
const openFunction = () => view.open === "" ? undefined : run.functions[Number(view.open)];
let rowLimit = PAGE_ROWS, rowsByFunction = new Map(), panel = null;

function makeRow(fn) {
  const row = make("tr", { className: "function", tabIndex: 0, title: fn.name },
    COLUMNS.map(({ className, show }) => make("td", { className }, show(fn))));
  row.onclick = () => go({ open: openFunction() === fn ? "" : String(fn.position) });
  row.onkeydown = event => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    row.click();
  };
  return row;
}

function showPanel() {
  panel?.remove();
  panel = null;
  for (const [fn, row] of rowsByFunction) row.ariaExpanded = fn === openFunction();
  const row = rowsByFunction.get(openFunction());
  if (!row || document.readyState === "loading") return;
  row.after(panel = makePanel(openFunction()));
  panel.showTab();
}

// The open function has a row, even if it is further down than the others.
function showFunctions() {
  const sorted = COLUMNS.find(({ id }) => id === view.sort) ?? COLUMNS[2], { key } = sorted;
  const direction = (sorted.className === "number" ? -1 : 1) * (view.reversed ? -1 : 1);
  const found = run.functions.filter(matchesSearch);
  found.sort((a, b) => direction * (sorted.id === "name" ? naturally(key(a), key(b)) : key(a) - key(b)));
  const shown = found.filter((fn, at) => at < rowLimit || fn === openFunction());
  rowsByFunction = new Map(shown.map(fn => [fn, makeRow(fn)]));
  byId("functions").tBodies[0].replaceChildren(...rowsByFunction.values());
  byId("count").textContent = `${count(shown.length)} of ${count(found.length)}; choose one for details`;
  byId("more").hidden = shown.length === found.length;
  for (const column of COLUMNS)
    column.heading.ariaSort = column !== sorted ? null : direction > 0 ? "ascending" : "descending";
  if (byId("search").value !== view.search) byId("search").value = view.search;
  showPanel();
}

function goToFunction(fn) {
  go({ open: String(fn.position), search: matchesSearch(fn) ? view.search : "" });
  rowsByFunction.get(fn).focus({ preventScroll: true });
  rowsByFunction.get(fn).scrollIntoView();
}

function closeOnEscape(event) {
  const row = rowsByFunction.get(openFunction());
  if (event.key !== "Escape" || !row || event.target === byId("search")) return;
  go({ open: "" });
  row.focus();
}

function followView(changed) {
  if (changed.has("search")) rowLimit = PAGE_ROWS;
  const lacksRow = openFunction() && !rowsByFunction.has(openFunction());
  if (changed.has("search") || changed.has("sort") || changed.has("reversed") || lacksRow) showFunctions();
  else if (changed.has("open")) showPanel();
  else if (changed.has("tab")) panel?.showTab();
}

function setUpTable() {
  for (const column of COLUMNS) {
    const onclick = () => go({ sort: column.id, reversed: view.sort === column.id && !view.reversed ? "1" : "" });
    const className = column.className === "number" ? "number" : "";
    column.heading = make("th", { className, style: `width: ${column.width}` },
      make("button", { onclick, title: column.hint ?? "" }, column.title));
    byId("functions").tHead.rows[0].append(column.heading);
  }
  byId("search").oninput = () => go({ search: byId("search").value }, view.search !== "");
  byId("more").onclick = () => { rowLimit *= 2; showFunctions(); };
  addEventListener("keydown", closeOnEscape);
  addEventListener("DOMContentLoaded", () => { showPanel(); panel?.previousSibling.scrollIntoView(); });
  viewListeners.push(followView);
  showFunctions();
}

// ---- The start.

run.functions.forEach(digest);
applyView(viewInAddress());
addEventListener("popstate", () => applyView(viewInAddress()));
showOverview();
setUpFlames();
setUpTable();
