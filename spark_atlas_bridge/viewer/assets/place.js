// Coordinates for the tables on show. Their layers and order came with the content.

const SIZE = { "card-width": 224, "head-height": 50, "row-height": 26, "rows-padding": 6 };
const CARD_WIDTH = SIZE["card-width"];
const LAYER_WIDTH = CARD_WIDTH + 96;
const CARD_GAP = 28;
const LANE_GAP = 12;
const LANE_PITCH = 7;
const LONGEST_LANE = 12;
const SWEEPS = 40;
const SHELF_GAP = 44;
const MOST_IN_ONE_FILE = 12; // cards of a layer, one below the other
const LOWEST_WRAPPED = 800;
const MOST_LAYERS_IN_BAND = 24;
const BAND_GAP = 90;
const USUAL_ASPECT = 1.7;

/** Returns a box for each table's name, and for each pair of tables the wires between them. */
function place() {
  const shown = [...view.shown].map((name) => view.graph.named.get(name));
  const used = unique(shown.map((table) => table.layer)).sort((a, b) => a - b);
  const boxes = new Map(shown.map((table) => [table.name, cardBox(table, used)]));
  const cards = used.map(() => []);
  for (const box of boxes.values()) cards[box.layer].push(box);
  const files = filesOf(cards);
  const layers = cards.map((each, layer) => shelves(each, files[layer]));
  const bundles = shown.flatMap((table) => table.up)
    .filter((edge) => boxes.has(edge.from.name))
    .map((edge) => bundle(edge, boxes.get(edge.from.name), boxes.get(edge.to.name), layers));

  for (const layer of layers) layer.sort((a, b) => a.rank - b.rank);
  layers.forEach((layer) => stack(layer, () => 0));
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    // The order is the best for the whole graph, which need not be the best for a part of it.
    const reorder = shown.length < view.graph.tables.length && sweep < SWEEPS / 2;
    for (const layer of sweep % 2 ? layers.toReversed() : layers) settle(layer, reorder);
  }
  spread(layers, files);
  return { boxes, bundles };
}

function cardBox(table, usedLayers) {
  const { columns, more } = rowsOf(table);
  const [head, row, padding] = [SIZE["head-height"], SIZE["row-height"], SIZE["rows-padding"]];
  const rows = columns.length + Math.sign(more);
  return {
    table, columns, more, layer: usedLayers.indexOf(table.layer), rank: table.height,
    height: head + (rows && rows * row + 2 * padding),
    ports: new Map(columns.map((column, i) => [column, head + padding + (i + 0.5) * row])),
  };
}

const portOf = (box, node) => box.ports.get(node?.column) ?? SIZE["head-height"] / 2;
const widthOf = (files) => files * (CARD_WIDTH + SHELF_GAP) - SHELF_GAP;
const pitchOf = (files) => widthOf(files) + LAYER_WIDTH - CARD_WIDTH;
const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);

/** How many cards stand side by side in each layer, so that a wide fan has a window's shape. */
function filesOf(layers) {
  const heights = layers.map((cards) => sum(cards.map((box) => box.height + CARD_GAP)));
  for (let most = LOWEST_WRAPPED; ; most *= 1.1) {
    const files = layers.map((cards, i) => (cards.length > MOST_IN_ONE_FILE ? Math.ceil(heights[i] / most) : 1));
    if (sum(files.map(pitchOf)) <= most * USUAL_ASPECT) return files;
  }
}

/** A shelf holds cards side by side, and moves as one. Most hold a single card. */
function shelves(cards, files) {
  cards.sort((a, b) => a.rank - b.rank);
  return Array.from({ length: Math.ceil(cards.length / files) }, (_, i) => {
    const own = cards.slice(i * files, (i + 1) * files);
    const height = Math.max(...own.map((box) => box.height));
    const shelf = { cards: own, y: 0, height, rank: own[0].rank, ties: [] };
    for (const box of own) box.shelf = shelf;
    return shelf;
  });
}

/** Gives each layer its place from left to right. A very long graph is set in bands, as text is. */
function spread(layers, files) {
  const extent = (some) => {
    const top = Math.min(...some.map((layer) => layer[0].y));
    return [top, Math.max(...some.map((layer) => layer.at(-1).y + layer.at(-1).height)) - top];
  };
  const tallest = Math.max(0, ...layers.map((layer) => extent([layer])[1]));
  const fitting = Math.ceil(Math.sqrt(layers.length * (tallest + BAND_GAP) * USUAL_ASPECT / LAYER_WIDTH));
  const inBand = layers.length > MOST_LAYERS_IN_BAND ? fitting : layers.length;
  for (let first = 0, band = 0; first < layers.length; first += inBand) {
    const own = layers.slice(first, first + inBand);
    const [top, height] = extent(own);
    let left = 0;
    own.forEach((layer, i) => {
      for (const each of layer) {
        Object.assign(each, { y: each.y - top + band, band, left, right: left + widthOf(files[first + i]) });
        each.cards?.forEach((box, file) => Object.assign(box, { x: left + file * (CARD_WIDTH + SHELF_GAP), y: each.y }));
      }
      left += pitchOf(files[first + i]);
    });
    band += height + BAND_GAP;
  }
}

/** Wires that cross a layer get a lane in it, so that they pass between its cards. */
function bundle(edge, from, to, layers) {
  const wires = wiresOf(edge, from, to);
  const span = Math.abs(to.layer - from.layer);
  const lanes = [];
  for (let step = 1; step < span && span <= LONGEST_LANE; step++) {
    const rank = from.rank + (to.rank - from.rank) * step / span;
    lanes.push({ y: 0, height: wires.length * LANE_PITCH, rank, ties: [] });
    layers[from.layer + step * Math.sign(to.layer - from.layer)].push(lanes.at(-1));
  }
  const mean = (end) => sum(wires.map((wire) => wire[end])) / wires.length;
  const stops = [[from.shelf, mean("start")], ...lanes.map((l) => [l, l.height / 2]), [to.shelf, mean("end")]];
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
    if (better) wires.set(`${start} ${end}`, { start, end, source, target, ...facts });
  };
  const lit = (each) => Boolean(view.path?.edges.has(pairOf(each.from.key, each.to.key)));
  const open = view.open.has(edge.from.name) && view.open.has(edge.to.name);
  for (const each of edge.columnEdges) {
    if (lit(each) || (open && from.ports.has(each.from) && to.ports.has(each.to))) {
      const { kind, superseded } = each;
      add(each.from, each.to, { kind, superseded, lit: lit(each) || lit(edge) });
    }
  }
  const { selected, trace } = view;
  if (selected?.table === edge.from && trace?.filters.includes(edge.to.name)) {
    add(selected, edge.to, { kind: "indirect", lit: true });
  }
  const isDoubted = view.path?.doubted.has(edge.to.name) && view.path.tables.has(edge.from.name)
    && edge.processes.some((process) => process.gaps.length || process.unmapped);
  if (isDoubted && ![...wires.values()].some((wire) => wire.lit)) {
    add(edge.from, edge.to, { kind: "gap", lit: true });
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
    const pull = box.ties.reduce((total, tie) => total + tie.box.y + tie.offset, 0);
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
    offset += box.height + (box.cards && layer[i + 1]?.cards ? CARD_GAP : LANE_GAP);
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
