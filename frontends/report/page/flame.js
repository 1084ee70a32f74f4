// ---- The stacks: a flame graph, and each function's callers and callees.

const FLAME_ROW = 19, NARROWEST_FLAME = 1 / 700, SHORTEST_LABELLED = 1 / 60, SHORTEST_QUALIFIED = 1 / 5;

// Node 0 is the root, and each other comes after its parent. A frame is a function, or else a chore.
const chores = new Map(run.chores.map(chore => [chore.title, chore]));
const frames = [...run.functions, ...run.chores.map(({ title }) => chores.get(title))];
const nodes = [{ id: 0, frame: { title: "All samples" }, own: 0, total: 0, children: [] }];
for (let at = 0; at < run.tree.length; at += 3) {
  const [parent, frame, own] = run.tree.slice(at, at + 3);
  nodes.push({ id: nodes.length, parent: nodes[parent], frame: frames[frame], own, total: own, children: [] });
  nodes[parent].children.push(nodes.at(-1));
}
for (const node of nodes.slice(1).reverse()) node.parent.total += node.total;

// Maps from a frame to the samples in which it called `fn`, and was called by it. Recursion counts a sample once.
function findRelatives(fn) {
  const callers = new Map(), callees = new Map();
  for (const leaf of nodes.filter(node => node.own > 0)) {
    const above = new Set(), below = new Set();
    for (let node = leaf; node.parent?.parent; node = node.parent) {
      if (node.frame === fn) above.add(node.parent.frame);
      if (node.parent.frame === fn) below.add(node.frame);
    }
    for (const frame of above) callers.set(frame, (callers.get(frame) ?? 0) + leaf.own);
    for (const frame of below) callees.set(frame, (callees.get(frame) ?? 0) + leaf.own);
  }
  return { callers, callees };
}

const isFunction = frame => "index" in frame;

// A function has the colour of the tier in which it had most samples, or else of its last.
function colorOf(frame) {
  if (!isFunction(frame)) return ACTIVITIES[frame.activity]?.color ?? "var(--line)";
  const tiers = frame.ownIn.slice(0, TIER1 + 1);
  return ACTIVITIES[sum(tiers) ? tiers.indexOf(largest(tiers)) : Math.max(frame.tier, 0)].color;
}

// With little room, only a function's own name.
function labelOf(frame, width) {
  const name = frame.brief ?? frame.title;
  return width < SHORTEST_LABELLED ? "" : width < SHORTEST_QUALIFIED ? name.replace(/^[^(]*::/, "") : name;
}

function makeFlame(node, depth, left, width) {
  const { frame } = node, isFound = view.search.trim() && isFunction(frame) && matchesSearch(frame);
  return make("div", {
    className: "flame" + (isFound ? " found" : ""),
    title: `${frame.title}\n${percent(node.total, sampleCount)} in all, ${percent(node.own, sampleCount)} its own`,
    style: `top: ${depth * FLAME_ROW}px; left: ${100 * left}%; width: ${100 * width}%; --color: ${colorOf(frame)}`,
    onclick: () => go({ zoom: node.id ? String(node.id) : "" }),
  }, labelOf(frame, width));
}

function drawFlames() {
  const zoomed = nodes[Number(view.zoom)] ?? nodes[0], outer = [];
  for (let node = zoomed.parent; node; node = node.parent) outer.unshift(node);
  const flames = outer.map((node, depth) => makeFlame(node, depth, 0, 1));
  let rows = 0;
  for (const pending = [[zoomed, outer.length, 0]]; pending.length > 0;) {
    let [node, depth, left] = pending.pop();
    flames.push(makeFlame(node, depth, left, node.total / zoomed.total || 1));
    rows = Math.max(rows, depth + 1);
    for (const child of node.children.sort((a, b) => b.total - a.total)) {
      if (child.total / zoomed.total < NARROWEST_FLAME) break;
      pending.push([child, depth + 1, left]);
      left += child.total / zoomed.total;
    }
  }
  byId("flames").replaceChildren(make("div", { style: `height: ${rows * FLAME_ROW}px` }, flames));
  byId("zoomed").hidden = !isFunction(zoomed.frame);
  byId("zoomed").onclick = () => goToFunction(zoomed.frame);
  byId("unzoom").hidden = zoomed === nodes[0];
}

function setUpFlames() {
  byId("stacks").hidden = sampleCount === 0;
  byId("unzoom").onclick = () => go({ zoom: "" });
  viewListeners.push(changed => { if (changed.has("zoom") || changed.has("search")) drawFlames(); });
  drawFlames();
}

