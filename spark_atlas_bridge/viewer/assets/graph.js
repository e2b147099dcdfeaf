// The content as linked objects. Tables and columns are both nodes, with edges `up` and `down`.
// A field is a node with a `path` within its `column`, whose edges it shares.

const content = JSON.parse(byId("content").textContent);
const { rule } = content;

const tables = content.tables.map((facts, number) => {
  const table = { ...facts, id: `${number}`, path: [], up: [], down: [], writers: [] };
  table.table = table;
  table.columns = facts.columns.map(([label, type, fields = []], position) => {
    const column = {
      id: `${number}.${position}`, name: `${table.name}.${label}`, label, type, table,
      path: [], up: [], down: [], flows: [], filters: [],
    };
    column.column = column;
    column.fields = fields.map(([shown, path, own]) => namedField(column, path, shown, own));
    return column;
  });
  return table;
});
const isColumn = (node) => node.table !== node;
const columnAt = ([table, column]) => tables[table].columns[column];
const farEnd = (edge, direction) => (direction === "up" ? edge.from : edge.to);

function namedField(column, path, shown, type = "") {
  const label = column.label + shown;
  return { id: column.id, name: column.name + shown, label, type, table: column.table, column, path };
}

/** Always the same node for the same path. With no path, it is the column. */
function fieldAt(column, path) {
  if (!path.length) return column;
  const key = JSON.stringify(path);
  column.byPath ??= new Map();
  if (!column.byPath.has(key)) {
    const steps = path.filter((step) => step !== rule.values && step !== rule.keys);
    const shown = steps.map((step) => (step.includes(".") ? `.\`${step}\`` : `.${step}`)).join("");
    column.byPath.set(key, namedField(column, path, shown));
  }
  return column.byPath.get(key);
}

/** With its type, if it is one of those that came with the column. */
const fieldNamed = (column, path) =>
  column.fields.find((field) => field.name === fieldAt(column, path).name && `${field.path}` === `${path}`)
  ?? fieldAt(column, path);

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
    ?? connect({ from, to, superseded: true, moves: false, gaps: new Set(), columnEdges: [] });
}

function addProcess(process) {
  const output = tables[process.output];
  output.writers.push(process);
  const inputs = new Map(process.inputs.map((n) => [tables[n], tableEdge(tables[n], output)]));
  const filters = process.indirect.map(columnAt);
  const onlyFilter = new Set(filters.map((column) => column.table));
  for (const [target, kind, expression, sources] of process.flows) {
    const to = output.columns[target];
    const superseded = process.superseded;
    to.flows.push({ process, kind, expression, superseded });
    for (const [table, column, strands, own = kind] of sources) {
      const edge = { from: columnAt([table, column]), to, kind: own, strands: strandsOf(strands), superseded };
      inputs.get(edge.from.table).columnEdges.push(connect(edge));
      onlyFilter.delete(edge.from.table);
    }
  }
  for (const [input, edge] of inputs) {
    edge.superseded &&= process.superseded;
    edge.moves ||= !onlyFilter.has(input);
    for (const gap of process.gaps) edge.gaps.add(gap.column); // empty for the whole table
    if (process.unmapped) edge.gaps.add("");
  }
  if (!process.superseded) for (const column of filters) column.filters.push(output);
}

content.processes.forEach(addProcess);

/** The reasons why a node's sources may be incomplete. */
function gapsOf(node) {
  return node.table.writers.flatMap((process) => process.gaps)
    .filter((gap) => !isColumn(node) || gap.column === node.column.label);
}
