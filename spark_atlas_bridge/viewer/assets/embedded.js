// The source of a page that is a file: all that it knows is in it. `served.js` is the other one.

const whole = graphOf(content);

function notHere(name) {
  const why = content.isPart ? "This page holds only a part of the store." : "This page holds the tables that have current lineage.";
  return new Problem(`${name} is not on this page. ${why}`);
}

const source = {
  isLive: false,
  has: (table) => Boolean(whole.named.get(table)?.loaded),

  overview() {
    return {
      tables: whole.tables.length,
      jobs: unique(whole.processes.flatMap((process) => process.jobs)).length,
      all: whole.tables.map((table) => table.name),
      home: busiest(whole.tables),
      focus: content.focus && picked(content.focus, SUBJECT),
      mostDrawn: Infinity,
    };
  },

  graph: () => whole,

  search({ text, limit }) {
    const found = matchesOf(whole, text);
    return { matches: found.slice(0, limit), more: found.length > limit };
  },

  find({ name }) {
    const found = spelled(whole, name);
    if (!found) throw notHere("That name");
    return found;
  },

  trace(reference) {
    const node = nodeOf(whole, reference);
    const isFocus = node && content.focus?.field && fullName(content.focus) === fullName(reference);
    const start = isFocus ? fieldAt(node, content.focus.path) : node && isColumn(node) ? fieldOf(node, reference.field) : node;
    if (!start) throw notHere(fullName(reference));
    const filters = unique(node.filters ?? []).map((table) => table.name);
    return { up: side(start, "up"), down: side(start, "down"), filters };
  },

  job({ job }) {
    const own = whole.processes.filter((process) => process.jobs.includes(job));
    if (!own.length) throw notHere(`The job ${job}`);
    const current = own.filter((process) => !process.superseded);
    const writes = unique(current.map((process) => process.target.name)).sort();
    const ways = current.flatMap((process) => process.target.ways.up.filter((way) => way.process === process));
    return {
      writes,
      reads: unique(ways.map((way) => way.from.name)).sort(),
      wrote: unique(own.map((process) => process.target.name)).filter((name) => !writes.includes(name)),
    };
  },

  start() {
    if (!content.isPart) return;
    const held = content.leftOut
      ? `${counted(content.leftOut, "more table")} did not fit on this page.`
      : `This page holds only what lies around ${fullName(content.focus)}.`;
    fill(byId("part"), el("summary", null, `${held} A trace says where it leaves the page.`), notes(content.notes));
    byId("part").hidden = false;
  },
};
