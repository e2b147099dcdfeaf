// The content as linked objects. Tables and columns are both nodes, with edges `up` and `down`.

const MOST_NEAR = 24;
const MOST_IN_LAYER = 5;

const content = JSON.parse(byId("content").textContent);

const tables = content.tables.map((facts, number) => {
  const table = { ...facts, id: `${number}`, up: [], down: [], writers: [] };
  table.table = table;
  table.columns = facts.columns.map(([label, type], position) => ({
    id: `${number}.${position}`, name: `${table.name}.${label}`, label, type, table,
    up: [], down: [], flows: [], filters: [],
  }));
  return table;
});
const isColumn = (node) => node.table !== node;
const columnAt = ([table, column]) => tables[table].columns[column];
const farEnd = (edge, direction) => (direction === "up" ? edge.from : edge.to);
const conceals = (edge) => edge.effect === "hides" || edge.effect === "encrypts";

function connect(edge) {
  edge.from.down.push(edge);
  edge.to.up.push(edge);
  return edge;
}

/** One edge for each pair of tables. It holds the edges between their columns. */
function tableEdge(from, to) {
  return to.up.find((edge) => edge.from === from)
    ?? connect({ from, to, superseded: true, moves: false, unclear: false, columnEdges: [] });
}

function addProcess(process) {
  const output = tables[process.output];
  output.writers.push(process);
  const inputs = new Map(process.inputs.map((n) => [tables[n], tableEdge(tables[n], output)]));
  const filters = process.indirect.map(columnAt);
  const onlyFilter = new Set(filters.map((column) => column.table));
  for (const [target, kind, expression, sources, effect] of process.flows) {
    const to = output.columns[target];
    const superseded = process.superseded;
    to.flows.push({ process, kind, expression, superseded });
    for (const from of sources.map(columnAt)) {
      inputs.get(from.table).columnEdges.push(connect({ from, to, kind, effect, superseded }));
      onlyFilter.delete(from.table);
    }
  }
  for (const [input, edge] of inputs) {
    edge.superseded &&= process.superseded;
    edge.moves ||= !onlyFilter.has(input);
    edge.unclear ||= process.gaps.length > 0 || process.unmapped;
  }
  if (!process.superseded) for (const column of filters) column.filters.push(output);
}

content.processes.forEach(addProcess);

/** Maps what lies in one direction, nearest first, to the edge by which it was first reached. */
function reach(start, direction, passable = () => true) {
  const found = new Map([[start, null]]);
  for (const node of found.keys()) {
    for (const edge of node[direction]) {
      const far = farEnd(edge, direction);
      if (!found.has(far) && passable(edge)) found.set(far, edge);
    }
  }
  found.delete(start);
  return found;
}

/** Like `reach`, for where the start's value can be read. Decrypting undoes only encryption. */
function readable(start, direction) {
  const inClear = (edge) => !conceals(edge);
  const recoverable = (edge) => edge.effect !== "hides";
  const [before, after] = direction === "down" ? [recoverable, inClear] : [inClear, recoverable];
  const found = reach(start, direction, inClear);
  for (const node of [start, ...reach(start, direction, before).keys()]) {
    for (const edge of node[direction].filter((each) => each.effect === "decrypts")) {
      const far = farEnd(edge, direction);
      for (const [each, way] of [[far, edge], ...reach(far, direction, after)]) {
        if (!found.has(each)) found.set(each, way);
      }
    }
  }
  return found;
}

/** A node's whole path: the nodes on it, each with its colour, and the edges. */
function trace(start) {
  const path = { up: reach(start, "up"), down: reach(start, "down"), edges: new Set() };
  // A value counts as hashed or masked only if every way between it and the start does that.
  path.verdicts = new Map();
  path.tones = new Map([[start, "copy"]]);
  for (const direction of ["up", "down"]) {
    const inClear = readable(start, direction);
    for (const [node, edge] of path[direction]) {
      const clearWay = inClear.get(node);
      path.tones.set(node, direction === "up" ? "copy" : clearWay?.kind ?? "hash");
      path.verdicts.set(node, clearWay?.kind ?? (conceals(edge) ? edge.kind : "concealed"));
    }
    for (const node of [start, ...path[direction].keys()]) {
      for (const edge of node[direction]) path.edges.add(edge);
    }
  }
  path.tables = new Set([...path.tones.keys()].map((node) => node.table));
  for (const table of start.filters ?? []) path.tables.add(table);
  return path;
}

/** The tables of a path. Of a long one, a connected part near its start that fits a screen. */
function nearest(start, path) {
  if (path.tables.size <= MOST_NEAR) return path.tables;
  const found = new Set([start.table]);
  for (const direction of ["up", "down"]) {
    const side = new Set([start.table]);
    for (const [{ table }, edge] of path[direction]) {
      if (side.size > MOST_NEAR / 2) break;
      const crowded = [...found].filter((each) => each.layer === table.layer).length >= MOST_IN_LAYER;
      if (crowded || !(side.has(edge.from.table) || side.has(edge.to.table))) continue;
      side.add(table);
      found.add(table);
    }
  }
  return found;
}

/** The reasons why a node's sources may be incomplete. */
function gapsOf(node) {
  return node.table.writers.flatMap((process) => process.gaps)
    .filter((gap) => !isColumn(node) || gap.column === node.label);
}
