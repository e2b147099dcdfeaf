// Cards and wires.

const MOST_WIDENED_WIRES = 1500; // past these many, only a wire itself takes a click
const GUTTER = 9;

let boxes = new Map();

function draw() {
  const placed = place();
  boxes = placed.boxes;
  const inReadingOrder = [...boxes.values()].sort((a, b) => a.layer - b.layer || a.y - b.y || a.x - b.x);
  keepingFocus(byId("cards"), () => {
    fill(byId("cards"), el("div", null, inReadingOrder.map(card)));
    const home = view.subject?.table ?? view.near[0];
    makeTabStop((elementOf(keyOf(home)) ?? byId("cards").querySelector(".title"))?.closest(".card"));
  }, (focused) => elementOf(keyOf(focused.closest(".card").ariaLabel)));
  const wires = placed.bundles.flatMap((each) => each.wires.map((wire, i) => [each, wire, i]));
  wires.sort(([, a], [, b]) => a.lit - b.lit);
  fill(byId("wires"), el("g", null, wires.map((each) => wirePaths(...each, wires.length <= MOST_WIDENED_WIRES))));
  byId("world").classList.toggle("tracing", Boolean(view.path));
}

const elementOf = (id) => withId(byId("cards"), id);

/** Tab stops at one card only, so that the panel is always a few keys away. */
function makeTabStop(card) {
  for (const each of byId("cards").querySelectorAll('[tabindex="0"]')) each.tabIndex = -1;
  for (const each of card?.querySelectorAll("button:not(.row)") ?? []) each.tabIndex = 0;
}

function card({ table, columns, more, x, y }) {
  const state = when(view.path?.tables.has(table.name), "lit") + when(view.selected === table, "selected");
  const rest = more && el(
    "button.row.muted",
    { "data-id": `${table.key}\0more`, tabindex: -1, onclick: () => listWhole(table) },
    `${more} more…`,
  );
  return el(
    `div.card.${table.system}${state}`,
    { style: { left: `${x}px`, top: `${y}px` }, role: "group", "aria-label": table.name },
    el("div.head", null, title(table), table.columns.length && fold(table)),
    (columns.length || more) && el("div.rows", null, columns.map(row), rest),
    reveal(table, "up"),
    reveal(table, "down"),
  );
}

function selects(node) {
  const [pressed, name] = [view.selected === node, fullName(referenceTo(node))];
  return {
    "data-id": node.key, title: name, "aria-label": name, "aria-pressed": pressed, tabindex: -1,
    onclick: () => select(pressed ? null : referenceTo(node)),
  };
}

const gapMark = (node) => gapsOf(node).length && chip("gap", "gap");

function title(table) {
  const names = [cutAtStart("span.muted", table.home), cutInMiddle("b", table.label)];
  return el("button.title", selects(table), badge(table), el("span.names", null, names), gapMark(table));
}

function fold(table) {
  const open = view.open.has(table.name);
  const attributes = {
    "data-id": `${table.key}\0fold`, "aria-expanded": open, "aria-label": `Columns of ${table.name}`,
    tabindex: -1, onclick: () => setOpen(table, !open),
  };
  return el("button.fold", attributes, !open && `${table.columns.length}`, icon("chevron"));
}

function row(column) {
  const [state, selected] = [stateOf(column), view.selected === column];
  const field = selected && view.subject.field || "";
  return el(
    `button.row${when(state !== undefined, `lit.${state || "copy"}`)}${when(selected, "selected")}`,
    selects(column),
    cutInMiddle("span", column.label + field),
    gapMark(column),
    state && !selected ? el("span.state", null, state) : el("span.type.clip", null, typeOf(column, field)),
  );
}

const typeOf = (column, field) => (field ? column.fields.find((each) => each.shown === field)?.type ?? "" : column.type);

/** Neighbours that a file does not hold are counted too, and the table's panel names them. */
function reveal(table, direction) {
  const hidden = unique(neighboursOf(table, direction).map((each) => each.name)).filter((name) => !view.shown.has(name));
  const here = hidden.filter(source.has);
  const label = here.length
    ? `Show ${counted(here.length, "more table")} ${direction}stream`
    : `${counted(hidden.length, "table")} ${direction}stream, not on this page`;
  const attributes = {
    "data-id": `${table.key}\0${direction}`, title: label, "aria-label": label, tabindex: -1,
    onclick: () => (here.length ? showMore(table, here) : select(referenceTo(table))),
  };
  const spec = `button.${here.length ? "reveal" : "beyond"}.${direction}`;
  return hidden.length && el(spec, attributes, `+${figure(here.length || hidden.length)}`);
}

function wirePaths({ from, to, lanes }, wire, index, isWidened) {
  const d = route(from, to, lanes, wire, index);
  // A wire to a table's heading stands for all between the two tables.
  const ends = [[from, wire.source], [to, wire.target]];
  const isListed = ends.every(([box, node]) => box.ports.has(node));
  const onclick = () => select(edgeBetween(...ends.map(([box, node]) => referenceTo(isListed ? node : box.table))));
  const state = when(wire.lit, "lit") + when(wire.superseded, "superseded");
  return [isWidened && el("path.reach", { d, onclick }), el(`path.wire.${wire.kind}${state}`, { d, onclick })];
}

/** An edge of a cycle runs from right to left, and one within a layer loops out on the right. */
function route(from, to, lanes, wire, index) {
  const [startY, endY] = [from.y + wire.start, to.y + wire.end];
  const [leaves, arrives] = [to.layer < from.layer ? -1 : 1, to.layer > from.layer ? -1 : 1];
  const sideOf = (box, sign) => box.x + (sign > 0 ? CARD_WIDTH : 0);
  const rimOf = (stop, sign) => (sign > 0 ? stop.right : stop.left);
  const end = sideOf(to, arrives) + 2 * arrives;
  let [x, y, band] = [sideOf(from, leaves), startY, from.shelf.band];
  let d = `M${x} ${y}`;
  const bend = (toX, toY, toBand = band) => {
    const between = Math.max(band, toBand) - BAND_GAP / 2;
    d += band === toBand
      ? `C${(x + toX) / 2} ${y} ${(x + toX) / 2} ${toY} ${toX} ${toY}`
      : `h${24 * leaves}V${between}H${toX + 24 * arrives}V${toY}H${toX}`;
    [x, y, band] = [toX, toY, toBand];
  };
  const level = (toX) => { d += `H${x = toX}`; };

  if (from.layer === to.layer) {
    const loop = startY === endY ? 18 : 0;
    d += `C${x + 46} ${y - loop} ${end + 44} ${endY + loop} ${end} ${endY}`;
  } else {
    // Past the other cards of a shelf, wires leave below it and arrive above it.
    if (x !== rimOf(from.shelf, leaves)) {
      bend(x + SHELF_GAP * leaves / 2, from.y + from.shelf.height + GUTTER);
      level(rimOf(from.shelf, leaves));
    }
    for (const lane of lanes) {
      bend(rimOf(lane, arrives), lane.y + (index + 0.5) * LANE_PITCH, lane.band);
      level(rimOf(lane, leaves));
    }
    if (sideOf(to, arrives) !== rimOf(to.shelf, arrives)) {
      bend(rimOf(to.shelf, arrives), to.y - GUTTER, to.shelf.band);
      level(end + (SHELF_GAP - 6) * arrives);
    }
    bend(end, endY, to.shelf.band);
  }
  return `${d}l${4 * arrives} -3.5M${end} ${endY}l${4 * arrives} 3.5`;
}
