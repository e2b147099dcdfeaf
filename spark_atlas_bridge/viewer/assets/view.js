// What an address stands for: the subject, its trace, and the tables that are shown and open.

const MOST_SHOWN_AT_FIRST = 40;
const MOST_OPEN_AT_FIRST = 16;
const MOST_REVEALED_AT_ONCE = 25;
const MOST_NEAR = 24;
const MOST_IN_STEP = 5;
const MOST_ROWS = 14;

// Tables are given by name. `whole` are open ones that list even their columns past MOST_ROWS.
let view = { address: {}, shown: new Set(), open: new Set(), whole: new Set() };

const showsMore = (state, other) => !other || rule.order.indexOf(state) < rule.order.indexOf(other);
const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);
const hasJust = (set, names) => set.size === new Set(names).size && names.every((name) => set.has(name));

/** Asks the source for what the last view does not have. `extend` adds the trace's nearest tables. */
async function viewOf(given, extend) {
  const scope = scopeOf(given);
  const last = isSame(scope, scopeOf(view.address)) ? view : {};
  const isKnown = last.overview && isSame(picked(given, [...SUBJECT, "name"]), last.subject ?? {});
  const [overview, named] = await Promise.all([
    isKnown ? last.overview : source.overview({}, scope), given.name && source.find(given, scope),
  ]);
  const isBlank = !given.view && !given.table && !given.job && !given.name;
  const address = { ...given, ...named, ...(isBlank && overview.focus), name: null };
  const asked = picked(address, SUBJECT);
  const subject = asked.job ? { job: asked.job } : asked.table ? asked : null;

  const { trace, job, near } = last.near && isSame(subject, last.subject) ? last : await surroundings(subject, overview, scope);
  const isSmall = overview.all?.length <= MOST_SHOWN_AT_FIRST;
  const usual = unique([...(isSmall ? overview.all : []), ...near]);
  const listed = address.show?.includes(EVERY) ? overview.all ?? usual : address.show ?? usual;
  const needed = extend ? near : [subject?.table, subject?.from].filter(Boolean);
  const wanted = unique([...needed, ...listed]).slice(0, overview.mostDrawn).sort();
  const isLoaded = last.graph && isSame(subject, last.subject) && isSame(wanted, last.wanted);
  const graph = isLoaded ? last.graph : await source.graph({ tables: wanted }, scope);

  const shown = new Set(wanted.filter((name) => graph.named.get(name)?.loaded));
  const usuallyOpen = overview.all?.length <= MOST_OPEN_AT_FIRST ? [...shown] : near.slice(0, subject?.job ? 0 : 1);
  const among = (names) => new Set(names.includes(EVERY) ? shown : names.filter((name) => shown.has(name)));
  const [open, whole] = [among(address.open ?? usuallyOpen), among(address.whole ?? [])];
  const brief = (set, ordinary, every) => (hasJust(set, ordinary) ? null : every && hasJust(set, every) ? [EVERY] : [...set]);
  Object.assign(address, {
    show: brief(shown, usual, overview.all), open: brief(open, usuallyOpen, [...shown]), whole: brief(whole, []),
  });
  const selected = trace && nodeOf(graph, subject);
  const path = subject && (trace ? tracedPath(subject, trace) : job ? jobPath(subject, job, graph) : edgePath(subject, graph));
  return { address, overview, subject, trace, job, near, wanted, graph, shown, open, whole, selected, path };
}

/** With no subject, a large graph opens around one table. `near` has that table first. */
async function surroundings(subject, overview, scope) {
  if (subject?.job) {
    const job = await source.job(subject, scope);
    const writes = [...job.writes, ...job.wrote].slice(0, MOST_NEAR);
    return { job, near: unique([...writes, ...job.reads]).filter(source.has).slice(0, MOST_SHOWN_AT_FIRST) };
  }
  if (subject?.from) return { near: unique([subject.table, subject.from]) };
  const centre = subject ?? (overview.home && { table: overview.home });
  if (!centre) return { near: [] };
  const trace = await source.trace(centre, scope);
  return { trace: subject && trace, near: nearest(centre, trace) };
}

function busiest(tables) {
  const degree = (table) => (table.up.length + 1) * (table.down.length + 1);
  return tables.reduce((best, table) => (degree(table) > degree(best) ? table : best), tables[0])?.name;
}

/** The tables of a trace. Of a long one, a connected part near its start that fits a screen. */
function nearest(start, { up, down, filters }) {
  const beside = [...filters, ...down.gaps.map((gap) => gap.table)];
  const all = unique([start, ...up.steps, ...down.steps].map((step) => step.table).concat(beside)).filter(source.has);
  if (all.length <= MOST_NEAR) return all;
  const found = new Set([start.table]);
  for (const { steps } of [up, down]) {
    const [own, inStep] = [new Set([start.table]), []];
    for (const { table, depth, via } of steps) {
      if (own.size > MOST_NEAR / 2) break;
      if (own.has(table) || inStep[depth] >= MOST_IN_STEP || !source.has(table)) continue;
      if (!via.some(([near]) => own.has(near))) continue;
      inStep[depth] = (inStep[depth] ?? 0) + 1;
      own.add(table);
      found.add(table);
    }
  }
  return [...found];
}

/** What is lit: tables by name, edges and the states of columns by key, and what lies behind gaps. */
const pathOf = (tables, edges = []) => ({ tables: new Set(tables), edges: new Set(edges), states: new Map(), doubted: new Map() });

function tracedPath(start, trace) {
  const path = pathOf([start.table, ...trace.filters]);
  for (const direction of ["up", "down"]) {
    const { steps, back } = trace[direction];
    for (const { table, column, state, via } of [{ ...start, state: rule.order[0], via: back }, ...steps]) {
      const key = keyOf(table, column);
      path.tables.add(table);
      if (column && showsMore(state, path.states.get(key))) path.states.set(key, state);
      for (const near of via.map((each) => keyOf(...each))) {
        path.edges.add(direction === "up" ? pairOf(key, near) : pairOf(near, key));
      }
    }
  }
  for (const { table, column } of start.column ? trace.down.gaps : []) {
    path.tables.add(table);
    path.doubted.set(table, [...path.doubted.get(table) ?? [], column]);
  }
  return path;
}

function jobPath({ job }, { writes, reads, wrote }, graph) {
  const edges = graph.tables.flatMap((table) => table.ways.up).filter((way) => way.process.jobs.includes(job));
  return pathOf([...writes, ...reads, ...wrote], edges.map(({ from, to }) => pairOf(from.key, to.key)));
}

function edgePath(subject, graph) {
  const [from, to] = [sourceOf(subject), subject].map((end) => nodeOf(graph, end));
  if (!from || !to?.table.up.some((edge) => edge.from === from.table)) {
    throw new Problem(`No edge from ${fullName(sourceOf(subject))} to ${fullName(subject)} is on this page.`);
  }
  const path = pathOf([subject.from, subject.table], [pairOf(from.key, to.key)]);
  for (const end of [from, to].filter(isColumn)) path.states.set(end.key, "");
  return path;
}

/** Undefined off the path, and empty for a column that is on it with no state. */
function stateOf(column) {
  const doubted = view.path?.doubted.get(column.table.name);
  const isDoubted = doubted?.includes(column.label) || (doubted?.includes("") && column.table.columns.length <= MOST_ROWS);
  return view.path?.states.get(column.key) ?? (isDoubted ? rule.states[rule.gap] : undefined);
}

/** A closed table still lists the columns that are on the path. */
function rowsOf(table) {
  const limit = view.whole.has(table.name) ? Infinity : view.open.has(table.name) ? MOST_ROWS : 0;
  const columns = table.columns.filter((column, i) => i < limit || stateOf(column) !== undefined);
  return { columns, more: limit ? table.columns.length - columns.length : 0 };
}
