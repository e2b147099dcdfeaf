// Coordinates for the tables on show. Their layers and order came with the content.

const SIZE = { "card-width": 224, "head-height": 50, "row-height": 26, "rows-padding": 6 };
const CARD_WIDTH = SIZE["card-width"];
const LAYER_WIDTH = CARD_WIDTH + 96;
const CARD_GAP = 28;
const LANE_GAP = 12;
const LANE_PITCH = 7;
const LONGEST_LANE = 12;
const SWEEPS = 40;

/** Returns a box for each table, and for each pair of tables the wires between them. */
function place() {
  const used = [...new Set([...view.shown].map((table) => table.layer))].sort((a, b) => a - b);
  const layers = used.map(() => []);
  const boxes = new Map([...view.shown].map((table) => [table, cardBox(table, used)]));
  for (const box of boxes.values()) layers[box.layer].push(box);
  const bundles = [...view.shown].flatMap((table) => table.up)
    .filter((edge) => boxes.has(edge.from))
    .map((edge) => bundle(edge, boxes.get(edge.from), boxes.get(edge.to), layers));

  for (const layer of layers) layer.sort((a, b) => a.rank - b.rank);
  layers.forEach((layer) => stack(layer, () => 0));
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    // The order is the best for the whole graph, which need not be the best for a part of it.
    const reorder = view.shown.size < tables.length && sweep < SWEEPS / 2;
    for (const layer of sweep % 2 ? layers.toReversed() : layers) settle(layer, reorder);
  }
  return { boxes, bundles };
}

function cardBox(table, usedLayers) {
  const { columns, more } = rowsOf(table);
  const [head, row, padding] = [SIZE["head-height"], SIZE["row-height"], SIZE["rows-padding"]];
  const rows = columns.length + Math.sign(more);
  const layer = usedLayers.indexOf(table.layer);
  return {
    table, columns, more, layer, x: layer * LAYER_WIDTH, y: 0, rank: table.height, ties: [],
    height: head + (rows && rows * row + 2 * padding),
    ports: new Map(columns.map((column, i) => [column, head + padding + (i + 0.5) * row])),
  };
}

const portOf = (box, node) => box.ports.get(node?.column) ?? SIZE["head-height"] / 2;

/** Wires that cross a layer get a lane in it, so that they pass between its cards. */
function bundle(edge, from, to, layers) {
  const wires = wiresOf(edge, from, to);
  const span = Math.abs(to.layer - from.layer);
  const lanes = [];
  for (let step = 1; step < span && span <= LONGEST_LANE; step++) {
    const layer = from.layer + step * Math.sign(to.layer - from.layer);
    const rank = from.rank + (to.rank - from.rank) * step / span;
    const height = wires.length * LANE_PITCH;
    lanes.push({ x: layer * LAYER_WIDTH, y: 0, height, rank, ties: [] });
    layers[layer].push(lanes.at(-1));
  }
  const mean = (end) => wires.reduce((sum, wire) => sum + wire[end], 0) / wires.length;
  const stops = [[from, mean("start")], ...lanes.map((l) => [l, l.height / 2]), [to, mean("end")]];
  for (let i = 1; span && i < stops.length; i++) {
    const [[a, atA], [b, atB]] = [stops[i - 1], stops[i]];
    a.ties.push({ box: b, offset: atB - atA });
    b.ties.push({ box: a, offset: atA - atB });
  }
  return { from, to, lanes, wires };
}

/** Edges whose columns are not listed share one wire, to or from the table's heading. */
function wiresOf(edge, from, to) {
  const wires = new Map();
  const add = (source, target, facts) => {
    const [start, end] = [portOf(from, source), portOf(to, target)];
    const other = wires.get(`${start} ${end}`);
    const better = !other || facts.lit > other.lit || (facts.lit === other.lit && other.superseded);
    if (better) wires.set(`${start} ${end}`, { start, end, ...facts });
  };
  const lit = (each) => Boolean(view.path?.edges.has(each));
  const open = view.open.has(edge.from) && view.open.has(edge.to);
  for (const each of edge.columnEdges) {
    if (lit(each) || (open && from.ports.has(each.from) && to.ports.has(each.to))) {
      const { kind, superseded } = each;
      add(each.from, each.to, { kind, superseded, lit: lit(each) || lit(edge) });
    }
  }
  const { selected } = view;
  if (selected?.table === edge.from && selected.column?.filters.includes(edge.to)) {
    add(selected.column, edge.to, { kind: "indirect", lit: true });
  }
  if (!wires.size) {
    const kind = edge.moves ? "plain" : "indirect";
    add(edge.from, edge.to, { kind, superseded: edge.superseded, lit: lit(edge) });
  }
  return [...wires.values()].sort((a, b) => a.start - b.start || a.end - b.end);
}

/** Moves each box of a layer towards where its wires would run level. */
function settle(layer, reorder) {
  for (const box of layer) {
    const pull = box.ties.reduce((sum, tie) => sum + tie.box.y + tie.offset, 0);
    box.wanted = box.ties.length ? pull / box.ties.length : box.y;
  }
  if (reorder) layer.sort((a, b) => a.wanted + a.height / 2 - (b.wanted + b.height / 2));
  stack(layer, (box) => box.wanted);
}

/** The least-squares positions that keep the order: boxes that collide move as one block. */
function stack(layer, wanted) {
  const blocks = [];
  let offset = 0;
  layer.forEach((box, i) => {
    box.offset = offset;
    offset += box.height + (box.table && layer[i + 1]?.table ? CARD_GAP : LANE_GAP);
    const block = { sum: wanted(box) - box.offset, count: 1 };
    while (blocks.length && blocks.at(-1).sum / blocks.at(-1).count > block.sum / block.count) {
      const earlier = blocks.pop();
      block.sum += earlier.sum;
      block.count += earlier.count;
    }
    blocks.push(block);
  });
  const shifts = blocks.flatMap((block) => Array(block.count).fill(block.sum / block.count));
  layer.forEach((box, i) => { box.y = Math.round(shifts[i] + box.offset); });
}
