// A reference names what the page can show, whether or not it is loaded:
// {table, column, field}, {job}, or an edge, which is its target with {from, fromColumn}.

const KEPT_AT_THE_END = 8;

const keyOf = (table, column = "") => `${table}\0${column}`;
const pairOf = (from, to) => `${from}\0${to}`;
const fullName = ({ job, table, column, field }) => job ?? (column ? `${table}.${column}${field ?? ""}` : table);
const kindOf = ({ job, column, field }) => (job ? "job" : field ? "field" : column ? "column" : "table");
const sourceOf = ({ from, fromColumn }) => ({ table: from, column: fromColumn });
const edgeBetween = (from, to) => ({ table: to.table, column: to.column, from: from.table, fromColumn: from.column });

/** The whole name, with its last part set off. It wraps, and is never cut. */
function nameOf(reference) {
  const name = fullName(reference);
  const last = reference.column ? reference.table.length : name.lastIndexOf(name.includes("/") ? "/" : ".");
  const at = reference.job ? 0 : last + 1;
  return el("span.name", null, el("span.muted", null, name.slice(0, at)), name.slice(at));
}

/** Paths and numbered names differ at their ends, so what does not fit is cut before that. */
const cutAtStart = (spec, text) => el(`${spec}.clip.at-start`, null, el("bdi", null, text));

function cutInMiddle(spec, text) {
  const letters = [...text];
  if (letters.length <= 2 * KEPT_AT_THE_END) return el(`${spec}.clip`, null, text);
  const end = letters.splice(-KEPT_AT_THE_END).join("");
  return el(`${spec}.in-middle`, null, el("span.clip", null, letters.join("")), el("span", null, end));
}

/** A command line that can be pasted into a shell, whatever the name holds. */
function command(verb, name) {
  const quoted = /^[\w.:/=@+-]+$/.test(name) ? name : `'${name.replaceAll("'", "'\\''")}'`;
  return el("code", null, `spark-atlas-bridge ${verb} ${name.startsWith("-") ? "-- " : ""}${quoted}`);
}
