// Content as linked objects. Tables and columns are both nodes, with edges `up` and `down`.
// A table that is not `loaded` is a neighbour, of which only the name and some columns are known.

const content = JSON.parse(byId("content").textContent);
const { rule } = content;

const isColumn = (node) => node.table !== node;
const farEnd = (edge, direction) => (direction === "up" ? edge.from : edge.to);
const referenceTo = (node) => ({ table: node.table.name, column: isColumn(node) ? node.label : "" });

function graphOf(given) {
  const others = given.others.map(([name, columns]) => ({ name, columns: columns.map((label) => [label]) }));
  const tables = given.tables.map((facts) => tableOf(facts, true));
  const all = [...tables, ...others.map((facts) => tableOf(facts, false))];
  for (const process of given.processes) {
    process.onward = new Map(process.onward?.map(([number, stays]) => [given.processes[number], stays]));
    addProcess(process, all);
  }
  for (const [from, to] of given.leaving) all[from].exits.push(all[to]);
  for (const [from, column, to] of given.exits) all[from].columns[column].exits.push(all[to]);
  return { tables, processes: given.processes, named: new Map(all.map((table) => [table.name, table])) };
}

/** `exits` are the tables that read it and are not loaded. `ways` has an edge for each process. */
function tableOf(facts, loaded) {
  const table = {
    ...facts, loaded, key: keyOf(facts.name), path: [], up: [], down: [], exits: [], writers: [],
    ways: { up: [], down: [] },
  };
  table.table = table;
  table.columns = facts.columns.map(([label, type = "", fields = []]) => {
    const column = {
      key: keyOf(table.name, label), label, type, table, path: [], up: [], down: [], exits: [],
      flows: [], filters: [], fields: fields.map(([shown, path, own]) => ({ shown, path, type: own })),
    };
    column.column = column;
    return column;
  });
  return table;
}

/** The loaded table or column of a reference. For a field, that is its column. */
function nodeOf(graph, { table, column }) {
  const found = graph.named.get(table);
  if (!found?.loaded) return undefined;
  return column ? found.columns.find((each) => each.label === column) : found;
}

/** One strand between whole columns comes as its effect alone. */
const strandsOf = (given) => (Array.isArray(given) ? given : [[[], [], given]])
  .map(([target, path, effect]) => ({
    target, path, turn: rule.effects[effect], intact: effect === rule.intact,
  }));

function connect(edge) {
  edge.from.down.push(edge);
  edge.to.up.push(edge);
  return edge;
}

/** One edge for each pair of tables. It holds the edges between their columns. */
function tableEdge(from, to) {
  return to.up.find((edge) => edge.from === from)
    ?? connect({ from, to, superseded: true, moves: false, processes: [], columnEdges: [] });
}

function addProcess(process, tables) {
  const columnAt = ([table, column]) => tables[table].columns[column];
  const [output, { superseded }] = [tables[process.output], process];
  process.target = output;
  output.writers.push(process);
  const inputs = new Map(process.inputs.map((n) => [tables[n], tableEdge(tables[n], output)]));
  process.filters = process.indirect.map(columnAt);
  const onlyFilter = new Set(process.filters.map((column) => column.table));
  for (const [target, kind, expression, sources] of process.flows) {
    const to = output.columns[target];
    to.flows.push({ process, kind, expression });
    for (const [table, column, strands, own = kind] of sources) {
      const from = columnAt([table, column]);
      const edge = { from, to, kind: own, expression, strands: strandsOf(strands), process, superseded };
      inputs.get(from.table).columnEdges.push(connect(edge));
      onlyFilter.delete(from.table);
    }
  }
  for (const [input, edge] of inputs) {
    edge.superseded &&= superseded;
    edge.moves ||= !onlyFilter.has(input);
    edge.processes.push(process);
    const way = { from: input, to: output, process, superseded };
    input.ways.down.push(way);
    output.ways.up.push(way);
  }
  if (!superseded) for (const column of process.filters) column.filters.push(output);
}

/** The reasons why a node's sources may be incomplete. */
function gapsOf(node) {
  return node.table.writers.flatMap((process) => process.gaps)
    .filter((gap) => !isColumn(node) || gap.column === node.label);
}

const neighboursOf = (table, direction) =>
  [...table[direction].map((edge) => farEnd(edge, direction)), ...(direction === "down" ? table.exits : [])];
