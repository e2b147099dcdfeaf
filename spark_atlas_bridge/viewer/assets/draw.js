// Cards and wires. `data-id` lets the keyboard's focus outlive a redraw.

let boxes = new Map();

function draw() {
  const focused = document.activeElement?.dataset.id;
  const placed = place();
  boxes = placed.boxes;
  const inReadingOrder = [...boxes.values()].sort((a, b) => a.x - b.x || a.y - b.y);
  byId("cards").replaceChildren(el("div", null, inReadingOrder.map(card)));
  const wires = placed.bundles.flatMap((each) => each.wires.map((wire, i) => [each, wire, i]));
  wires.sort(([, a], [, b]) => a.lit - b.lit);
  byId("wires").replaceChildren();
  for (const [each, wire, i] of wires) byId("wires").append(wirePath(each, wire, i));
  byId("world").classList.toggle("tracing", Boolean(view.path));
  if (focused) (elementOf(focused) ?? elementOf(parseInt(focused)))?.focus({ preventScroll: true });
}

const elementOf = (id) => byId("cards").querySelector(`[data-id="${id}"]`);

function card({ table, columns, more, x, y }) {
  const state = when(view.path?.tables.has(table), "lit") + when(view.selected === table, "selected");
  const rest = more && el(
    "button.row.muted",
    { "data-id": `${table.id} more`, tabindex: -1, onclick: () => listWhole(table) },
    `${more} more…`,
  );
  return el(
    `div.card.${table.system}${state}`,
    { style: `left:${x}px;top:${y}px`, role: "group", "aria-label": table.name },
    el("div.head", null, title(table), table.columns.length && fold(table)),
    (columns.length || more) && el("div.rows", null, columns.map(row), rest),
    reveal(table, "up"),
    reveal(table, "down"),
  );
}

function selects(node) {
  const pressed = view.selected === node;
  return {
    "data-id": node.id, title: node.name, "aria-label": node.name, "aria-pressed": pressed,
    onclick: () => select(pressed ? null : node),
  };
}

const gapMark = (node) => gapsOf(node).length && chip("gap", "gap");

function title(table) {
  const names = [el("span.clip.muted", null, table.home), el("b.clip", null, table.label)];
  return el("button.title", selects(table), badge(table), el("span.names", null, names), gapMark(table));
}

function fold(table) {
  const open = view.open.has(table);
  const attributes = {
    "data-id": `${table.id} fold`, "aria-expanded": open, "aria-label": `Columns of ${table.name}`,
    onclick: () => setOpen(table, !open),
  };
  return el("button.fold", attributes, !open && `${table.columns.length}`, icon("chevron"));
}

function row(column) {
  const [state, selected] = [view.path?.states.get(column), view.selected?.column === column];
  return el(
    `button.row${when(state, `lit.${state}`)}${when(selected, "selected")}`,
    { ...selects(column), tabindex: -1 },
    el("span.clip", null, selected ? view.selected.label : column.label),
    gapMark(column),
    state && !selected ? el("span.state", null, state) : el("span.type.clip", null, (selected ? view.selected : column).type),
  );
}

function reveal(table, direction) {
  const hidden = hiddenNextTo(table, direction);
  const label = `Show ${counted(hidden.length, "more table")} ${direction}stream`;
  const attributes = {
    "data-id": `${table.id} ${direction}`, title: label, "aria-label": label,
    onclick: () => showMore(table, hidden),
  };
  return hidden.length && el(`button.reveal.${direction}`, attributes, `+${hidden.length}`);
}

function wirePath({ from, to, lanes }, wire, index) {
  const [startY, endY] = [from.y + wire.start, to.y + wire.end];
  // An edge of a cycle runs from right to left, and one within a layer loops out on the right.
  const [leaves, arrives] = [to.x < from.x ? -1 : 1, to.x > from.x ? -1 : 1];
  const side = (box, sign) => box.x + (sign > 0 ? CARD_WIDTH : 0);
  let [x, y] = [side(from, leaves), startY];
  let d = `M${x} ${y}`;
  for (const lane of lanes) {
    const [entry, level] = [side(lane, arrives), lane.y + (index + 0.5) * LANE_PITCH];
    d += `${curve(x, y, entry, level)}H${side(lane, leaves)}`;
    [x, y] = [side(lane, leaves), level];
  }
  const end = side(to, arrives) + 2 * arrives;
  const loop = startY === endY ? 18 : 0;
  d += from.x === to.x
    ? `C${x + 46} ${y - loop} ${x + 46} ${endY + loop} ${end} ${endY}`
    : curve(x, y, end, endY);
  d += `l${4 * arrives} -3.5M${end} ${endY}l${4 * arrives} 3.5`;
  const state = when(wire.lit, "lit") + when(wire.superseded, "superseded");
  return el(`path.wire.${wire.kind}${state}`, { d });
}

const curve = (x0, y0, x1, y1) => `C${(x0 + x1) / 2} ${y0} ${(x0 + x1) / 2} ${y1} ${x1} ${y1}`;
