"use strict";
// Users' text reaches the page only as text nodes and as properties, never as markup.
const plan = JSON.parse(document.getElementById("plan").textContent);
const entries = { pass: plan.passes, resource: plan.resources };
const byId = (id) => document.getElementById(id);
const lastLevel = plan.batches.reduce((last, batch) => Math.max(last, batch.level), 1);
const percent = (fraction) => `${100 * fraction}%`;
const size = (bytes) => (bytes < 2 ** 20 ? `${(bytes / 2 ** 10).toFixed(1)} KiB` : `${(bytes / 2 ** 20).toFixed(1)} MiB`);
const sorted = (numbers) => [...new Set(numbers)].sort((a, b) => a - b);

function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  for (const child of children.flat()) element.append(child);
  return element;
}

function link(kind, index, className, ...children) {
  const { name, source } = entries[kind][index];
  return Object.assign(make("a", className, ...children), { href: `#${kind}-${index}`, title: `${name}\n${source}` });
}

// ---- The three views. Each is built when it is first shown.

/** Everything that a view shows of a pass or resource: `{ element, row, entry }`, by its address. */
const marks = new Map();

function mark(kind, index, className, text, row) {
  const [element, address] = [link(kind, index, className, text), `#${kind}-${index}`];
  if (!marks.has(address)) marks.set(address, []);
  marks.get(address).push({ element, row: row ?? element, entry: entries[kind][index] });
  return element;
}

function passesView() {
  const chip = (pass, look) => mark("pass", pass, `chip ${look ?? plan.passes[pass].kind}`, plan.passes[pass].name);
  const group = (passes) => {
    const chips = passes.map((pass) => chip(pass));
    return chips.length === 1 ? chips[0] : Object.assign(make("div", "merged", chips), { title: "one render pass" });
  };
  const row = (level, barriers, cells, look = "") =>
    make("div", `row ${look}`, make("div", "level", level), make("div", "barriers", barriers), cells);
  const queues = ["graphics", "compute", "transfer"].filter((queue) => plan.batches.some((it) => it.queue === queue));
  const levels = [...Map.groupBy(plan.batches, (batch) => batch.level)].sort(([a], [b]) => a - b);
  const rows = levels.map(([level, batches]) => {
    const on = (queue) => batches.filter((batch) => batch.queue === queue).flatMap((batch) => batch.groups.map(group));
    const barriers = batches.reduce((sum, batch) => sum + batch.barriers, 0);
    return row(level, barriers ? `■ ${barriers}` : "", queues.map((queue) => make("div", "queue", on(queue))));
  });
  const culled = plan.passes.flatMap((pass, index) => (pass.more === null ? [chip(index, "culled")] : []));
  if (culled.length) rows.push(row("culled", "", make("div", "queue", culled)));
  return [row("Level", "Barriers", queues.map((queue) => make("div", "", `${queue} queue`)), "heading"), ...rows];
}

function during(element, [first, last]) {
  const width = Math.min(last, lastLevel) + 1 - first;
  Object.assign(element.style, { left: percent(first / (lastLevel + 1)), width: percent(width / (lastLevel + 1)) });
  return element;
}

const axis = () => make("div", "axis", make("span", "", "level 0"), make("span", "", `level ${lastLevel}`));

function lifetimesView() {
  const lives = plan.resources.map(({ more }, index) => {
    const used = more.changes.filter(([, , , use]) => use).map(([level]) => level);
    return { index, levels: more.memory?.levels ?? (used.length ? [used[0], used.at(-1)] : null) };
  });
  lives.sort((a, b) => (a.levels?.[0] ?? lastLevel + 1) - (b.levels?.[0] ?? lastLevel + 1));
  const rows = lives.map(({ index, levels }) => {
    const [{ name, kind, more }, row] = [plan.resources[index], make("div", "row")];
    const bar = levels ? during(mark("resource", index, `bar ${kind}`, "", row), levels) : make("small", "", "unused");
    const label = mark("resource", index, "name", [name, " ", make("small", "", more.title)], row);
    row.append(label, make("div", "track", bar));
    return row;
  });
  return [make("div", "row heading", make("div", "name", "Resource"), axis()), ...rows];
}

function memoryView() {
  const placed = plan.resources.map(({ name, more }, index) => ({ name, index, ...more.memory })).filter((it) => it.size);
  const heaps = [...Map.groupBy(placed, ({ heap }) => heap)].sort(([a], [b]) => a - b).flatMap(([heap, residents]) => {
    const blocks = residents.map(({ name, index, offset, size, levels }) => {
      const block = during(mark("resource", index, "block", name), levels);
      Object.assign(block.style, { top: percent(offset / plan.heaps[heap]), height: percent(size / plan.heaps[heap]) });
      block.style.setProperty("--hue", (index * 47) % 360);
      return block;
    });
    const apart = size(residents.reduce((sum, resident) => sum + resident.size, 0));
    const title = `Heap ${heap}: ${size(plan.heaps[heap])} hold ${apart} of resources. Offsets run downwards.`;
    return [make("p", "", title), axis(), make("div", "heap", blocks)];
  });
  return heaps.length ? heaps : [make("p", "quiet", "This frame has no transient memory.")];
}

function showView(name) {
  const build = { passes: passesView, lifetimes: lifetimesView, memory: memoryView }[name];
  if (!byId(name).firstChild) byId(name).append(make("div", "", build()));
  for (const button of document.querySelectorAll("nav button")) {
    button.ariaPressed = button.dataset.view === name;
    byId(button.dataset.view).hidden = button.dataset.view !== name;
  }
  filter();
  highlight();
}

function filter() {
  const wanted = byId("search").value.toLowerCase();
  for (const { row, entry } of [...marks.values()].flat()) {
    row.classList.toggle("unmatched", !`${entry.name} ${entry.source}`.toLowerCase().includes(wanted));
  }
  for (const row of byId("passes").querySelectorAll(".row:not(.heading), .merged")) {
    row.classList.toggle("unmatched", wanted !== "" && !row.querySelector(".chip:not(.unmatched)"));
  }
}

/** Outlines the selection, and all that its reasons mention. */
function highlight() {
  for (const old of document.querySelectorAll(".selected, .near")) old.classList.remove("selected", "near");
  const elements = (address) => (marks.get(address) ?? []).map(({ element }) => element);
  for (const { hash } of byId("reasons").querySelectorAll("p a")) elements(hash).forEach((it) => it.classList.add("near"));
  for (const element of elements(location.hash)) {
    element.classList.add("selected");
    element.scrollIntoView({ block: "nearest" });
  }
}

// ---- The grid of states: a row for each aspect and mip, a column for each run of layers that is treated alike.

const MAX_COLUMNS = 64;
const HUES = { General: 115, ShaderRead: 210, ReadOnly: 210, DepthStencilRead: 185, TransferSrc: 55, TransferDst: 35, Present: 280 };

function stateGrid({ desc: { texture }, whole, changes }) {
  const steps = sorted(changes.map(([level]) => level));
  const cuts = sorted([0, whole.end, ...changes.flatMap(([, range]) => [range.start, range.end])]);
  const isCube = texture?.kind === "Cube" && whole.end === 6;
  const edges = isCube ? [0, 1, 2, 3, 4, 5, 6] : cuts.slice(0, MAX_COLUMNS + 1);
  const heads = edges.slice(1).map((end, column) => {
    const [start, noun] = [edges[column], !texture ? "byte" : texture.kind === "D3" ? "slice" : "layer"];
    if (isCube) return "+-"[start % 2] + "XYZ"[start >> 1];
    return end - start === 1 ? `${noun} ${start}` : `${noun}s ${start}..${end}`;
  });
  const aspects = whole.aspects.split(" | ");
  const rows = aspects.flatMap((aspect) => Array.from({ length: whole.mips }, (_, mip) => ({ aspect, mip })));
  const swatch = (element, layout) => {
    element.classList.toggle("undefined", layout === "Undefined");
    element.style.setProperty("--hue", HUES[layout] ?? 0);
    return element;
  };

  const [table, key, caption] = [make("table", ""), make("div", "key"), make("span", "")];
  function draw(level) {
    const layouts = new Set();
    const body = rows.map(({ aspect, mip }) => {
      const covers = (range) => range.aspects.includes(aspect) && range.mip <= mip && mip < range.mip + range.mips;
      const soFar = changes.filter(([at, range]) => at <= level && covers(range));
      const cells = edges.slice(0, -1).map((layer) => {
        const last = soFar.findLast(([, range]) => range.start <= layer && layer < range.end);
        const [at, , layout = "Undefined", use] = last ?? [];
        const cell = use ? link("pass", use[0], "cell", at === level ? use[1].replace("over", "") : "·") : make("span", "cell", "·");
        cell.classList.toggle("active", Boolean(use) && at === level);
        cell.title = `${layout}\n${cell.title}`;
        layouts.add(layout);
        return make("td", "", swatch(cell, texture || !last ? layout : "General"));
      });
      const name = `${aspects.length > 1 ? aspect.toLowerCase() : ""} ${texture ? `mip ${mip}` : ""}`;
      return make("tr", "", make("th", "", name), cells);
    });
    const more = !isCube && cuts.length > edges.length ? [make("th", "", `and ${cuts.length - edges.length} more`)] : [];
    table.replaceChildren(make("tr", "", make("th", ""), heads.map((head) => make("th", "", head)), more), ...body);
    key.replaceChildren(...(texture ? [...layouts] : []).map((layout) => swatch(make("span", "cell", layout), layout)));
    caption.textContent = `level ${level}`;
  }

  // It opens at the level of the pass that was selected last, which is where the reader came from.
  const start = Math.max(0, steps.findLastIndex((step) => step <= passLevel));
  const slider = Object.assign(make("input", ""), { type: "range", max: steps.length - 1, value: start });
  slider.oninput = () => draw(steps[slider.value]);
  draw(steps[start]);
  return [make("h3", "", "States"), make("div", "states", make("label", "", slider, caption), table, key)];
}

// ---- The panel of reasons. The selection is the address's fragment, so Back works and a link can be shared.

let passLevel = 0;

function cite(piece) {
  if (typeof piece === "string") return [piece];
  const [[kind, index]] = Object.entries(piece);
  return [link(kind, index, "", entries[kind][index].name)];
}

function showReasons() {
  const [, kind, index] = location.hash.match(/^#(pass|resource)-(\d+)$/) ?? [];
  const entry = entries[kind]?.[index];
  const parts = [];
  if (entry) {
    if (kind === "pass") passLevel = entry.more ?? 0;
    const facts = [`${entry.kind} ${kind}`, entry.more?.title, entry.source].filter(Boolean);
    parts.push(make("h2", "", entry.name), make("div", "quiet", facts.join(" · ")));
    if (entry.more?.changes?.length) parts.push(...stateGrid(entry.more));
    for (const [heading, lines] of entry.reasons) {
      parts.push(make("h3", "", heading), ...lines.map((line) => make("p", "", line.flatMap(cite))));
    }
  } else {
    parts.push(make("div", "quiet", "Click a pass or a resource to see why it was treated as it was."));
  }
  byId("reasons").replaceChildren(...parts);
  byId("reasons").scrollTop = 0;
  highlight();
}

byId("summary").textContent = plan.summary;
byId("search").oninput = filter;
for (const button of document.querySelectorAll("nav button")) button.onclick = () => showView(button.dataset.view);
addEventListener("hashchange", showReasons);
showView("passes");
showReasons();
