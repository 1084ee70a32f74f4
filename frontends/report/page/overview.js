// ---- The run as a whole.

const AXIS_TICKS = 5, LONGEST_WHOLE_TITLE = 50;

// A long name loses its namespaces, since its end tells most.
function abridge(title) {
  if (title.length <= LONGEST_WHOLE_TITLE) return title;
  return title.replaceAll("(anonymous namespace)::", "").replace(/^[^(]*::(?=[^(:]*::)/, "\u2026")
    .replace(/\(.*/, parameters => parameters.replace(/\b\w+::/g, ""));
}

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
  fn.brief = abridge(fn.title);
  fn.own = sum(fn.ownIn);
  fn.spellings = [fn.title, withoutArguments(fn.title), fn.name].map(name => name.toLowerCase());
}

// Each column is a stack of [activity, share of the height].
function drawColumns(id, columns) {
  const canvas = byId(id);
  canvas.style.height ||= canvas.height + "px";
  const width = canvas.width = canvas.clientWidth * devicePixelRatio;
  const height = canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = canvas.getContext("2d"), edge = position => Math.round(position * width / columns.length);
  columns.forEach((column, position) => {
    let top = height;
    for (const [activity, share] of column) {
      top -= share * height;
      pen.fillStyle = ACTIVITIES[activity].color;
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
  drawColumns("time", filled.map(slice => slice.map((samples, activity) => [activity, samples / (sum(slice) || 1)])));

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

function showEnding() {
  const [cause, ...backtrace] = run.failure;
  byId("ending").hidden = !cause;
  byId("cause").append(cause === "trap: interrupted" ? run.outcome : cause ?? "");
  byId("backtrace").append(backtrace.join("\n"));
}

function showOverview() {
  document.title = "wjit report: " + run.command;
  byId("command").append(run.command);
  const inBackground = sum(run.functions.flatMap(fn => fn.compilations).map(made => made.inPlace ? 0 : made.took));
  const optimized = run.functions.filter(fn => fn.tier === TIER1).length;
  byId("facts").append([`${run.outcome} after ${time(run.length)}`,
    `${plural(run.functions.length, "function")}, ${count(optimized)} in Tier1`,
    `${time(inBackground)} of compiling in the background`, run.heap, "wjit " + run.version].filter(Boolean).join(" \u00b7 "));
  byId("sampling").append(`${plural(sampleCount, "sample")} of the guest, one every ${time(run.interval)}`);
  ACTIVITIES.forEach(({ title, color }, activity) => {
    if (shares[activity] === 0 && activity > TIER1) return;
    byId("shares").append(segment(shares[activity], color, title));
    byId("legend").append(make("span", {}, swatch(activity), title + " ",
      make("strong", {}, percent(shares[activity], sampleCount))));
  });
  byId("population-label").append(`${plural(run.functions.length, "function")}, by tier`);
  for (let tick = 0; tick <= AXIS_TICKS; tick++)
    byId("axis").append(make("span", {}, tick ? time(run.length * tick / AXIS_TICKS) : "0"));
  const nameless = run.functions.filter(fn => /^func\[\d+\]$/.test(fn.name));
  byId("nameless").hidden = nameless.length <= run.functions.length / 2;
  showEnding();
  drawTimeline();
  addEventListener("resize", drawTimeline);
}

