// Draws the report from the JSON that describe.c embeds. Text from the run reaches the page only as text nodes.
// The files of this folder are joined into one script, this one first.
"use strict";

const run = JSON.parse(document.querySelector("script.overview").textContent);
const detailSources = document.getElementsByClassName("details"); // fills up as the page loads
const ACTIVITIES = run.activities.map((title, at) =>
  ({ title, color: getComputedStyle(document.body).getPropertyValue("--activity" + at) }));
const TIER1 = 2, COMPILER = 3;

const byId = id => document.getElementById(id);
const sum = numbers => numbers.reduce((total, number) => total + number, 0);
const largest = numbers => numbers.reduce((most, number) => Math.max(most, number), 0);
const shares = ACTIVITIES.map((_, activity) => sum(run.slices.map(slice => slice[activity])));
const sampleCount = sum(shares);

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
const compilationTitle = made => ACTIVITIES[made.tier].title + (made.atLoop && made.tier === TIER1 ? "-OSR" : "");

function time(microseconds) {
  const [value, unit] = microseconds >= 1e6 ? [microseconds / 1e6, "s"]
    : microseconds >= 1e3 ? [microseconds / 1e3, "ms"] : [microseconds, "\u00b5s"];
  return `${Number(value.toPrecision(3))} ${unit}`;
}

const swatch = activity => make("span", { className: "swatch", style: `background: ${ACTIVITIES[activity].color}` });
const segment = (size, color, title = "") => make("span", { title, style: `flex: ${size}; background: ${color}` });
const bar = segments => make("div", { className: "bar" }, segments);

// A heading that starts with "#" is for a column of numbers.
function table(headings, rows) {
  const cell = (tag, content, column) => make(tag, { className: headings[column][0] === "#" ? "number" : "" }, content);
  return make("table", {}, make("tr", {}, headings.map((text, column) => cell("th", text.replace("#", ""), column))),
    rows.map(row => make("tr", {}, row.map((content, column) => cell("td", content, column)))));
}

// ---- The view: what is searched for, sorted by, opened and zoomed in on. It lives in the address, after the "#".

const FIRST_VIEW = { search: "", sort: "own", reversed: "", open: "", tab: "", zoom: "" };
const view = { ...FIRST_VIEW };
const viewListeners = []; // each is told which parts have changed

function applyView(next) {
  const changed = new Set(Object.keys(view).filter(key => view[key] !== next[key]));
  Object.assign(view, next);
  for (const listener of viewListeners) listener(changed);
}

// Back undoes a change, unless it only `amends` the one before.
function go(changes, amends = false) {
  const next = { ...view, ...changes };
  const address = new URLSearchParams(Object.entries(next).filter(([key, value]) => value !== FIRST_VIEW[key]));
  history[amends ? "replaceState" : "pushState"](null, "", "#" + address);
  applyView(next);
}

function viewInAddress() {
  const address = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(Object.entries(FIRST_VIEW).map(([key, value]) => [key, address.get(key) ?? value]));
}

// `lexer::scan` finds `lexer<...>::scan`, and so does either spelled out.
const withoutArguments = name => name.replace(/(?<=\w)<[^<>]*>/g, "");

function matchesSearch(fn) {
  const wanted = view.search.trim().toLowerCase();
  return String(fn.index) === wanted || fn.spellings.some(name => name.includes(wanted));
}

