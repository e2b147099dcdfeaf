// The details of the subject: a table, column or field, an edge or a job.

const DESTINATIONS = {
  atlas: "Atlas", hook: "Atlas's topic", purview: "Purview", openmetadata: "OpenMetadata",
};
const KINDS = {
  copy: "copied", transform: "transformed", aggregate: "aggregated", hash: "hashed", mask: "masked",
};

async function drawPanel(isNewSubject) {
  const [panel, { subject, trace, job }] = [byId("panel"), view];
  panel.hidden = !subject;
  if (!subject) return fill(panel);
  const body = el("div", { id: "details" });
  keepingFocus(panel, () => {
    const scrolled = isNewSubject ? 0 : panel.scrollTop;
    if (job) fill(body, jobSections(subject.job, job));
    else if (!trace) fill(body, edgeSections(subject));
    else if (!TABS[view.address.tab]) fill(body, lineageSections(view.selected));
    fill(panel, panelHeading(subject), trace && tabs(), body);
    panel.scrollTop = scrolled;
  }, () => panel);
  if (trace && TABS[view.address.tab]) await fillTab(body);
}

function panelHeading(subject) {
  const node = subject.table && nodeOf(view.graph, subject);
  const [symbol, heading, below] = subject.job ? ["job", subject.job, ["Job"]]
    : subject.from ? ["edge", subject.column ? "Column edge" : "Table edge", []]
    : subject.column ? [node.table.system, node.label + (subject.field ?? ""), [subject.table, typeOf(node, subject.field)]]
    : [node.system, node.label, [node.home, node.format]];
  return el(
    "header", null, badge({ system: symbol }),
    el("div", null, el("h2", null, heading), remark(below.filter(Boolean).join(" · "))),
    el("button.close", { "aria-label": "Close", onclick: () => select(null) }, icon("cross")),
  );
}

function lineageSections(node) {
  const { up, down, filters } = view.trace;
  const [table, { field = "" }] = [node.table, view.subject];
  const expressions = (node.flows ?? []).filter((flow) => flow.expression && flow.kind !== "copy");
  const writers = table.writers.filter((process) => node === table || process.gaps.length || process.unmapped
    || node.flows.some((flow) => flow.process === process));
  const others = (node.fields ? ["", ...node.fields.map((each) => each.shown)] : []).filter((each) => each !== field);
  const isUnused = !down.steps.length && !down.gaps.length && !down.exits.length && !filters.length;
  return [
    node === table && section("", facts({ Owner: table.owner, About: table.comment })),
    section("Computed as", unique(expressions.map((flow) => flow.expression)).map(code)),
    section("Comes from", traced("up")),
    section("May also come from", up.gaps.length && [remark("These writes are not fully known."), entries(up.gaps, gapEntry)]),
    section("Ends up in", traced("down")),
    section("May also reach", down.gaps.length && [remark("The trace stops at each of these gaps."), entries(down.gaps, gapEntry)]),
    section("Chooses the rows of", entries(filters, (name) => entry({ table: name }))),
    isUnused && section("", remark("No current flow is known to write it onward. Queries may still read it.")),
    section(field ? "Its column and other fields" : "Fields", entries(others, (each) => entry({ ...referenceTo(node), field: each }))),
    section("Written by", listed(writers, processDetails), !table.writers.length && remark("No current flow writes it.")),
    section("What this rests on", notes([...up.notes, ...down.notes]), coverage()),
  ];
}

function coverage() {
  const moment = view.address.asOf ?? content.asOf;
  return remark(
    `This trace follows the flows that ${moment ? `were current at ${moment}` : "are current"}. `,
    el("code", null, "exposure"), " also follows time, so it finds copies that have outlived their flows.",
  );
}

/** Totals, whether the trace is cut, and then its steps in order. */
function traced(direction) {
  const { steps, exits } = view.trace[direction];
  const { subject } = view;
  const items = steps.flatMap((step) => (step.fields.length ? step.fields : [["", step.state]])
    .map(([field, state]) => ({ ...step, field, state })));
  const rank = (item) => rule.order.indexOf(item.state);
  items.sort((a, b) => a.depth - b.depth || rank(a) - rank(b) || (fullName(a) < fullName(b) ? -1 : 1));
  const groups = Object.entries(Object.groupBy(items, (item) => item.state));
  const tables = counted(unique(steps.map((step) => step.table)).length, "table");
  const total = subject.column ? `${counted(steps.length, "column")} in ${tables}` : tables;
  return [
    steps.length && el("p.total", null, `${exits.length ? "At least " : ""}${total}, over ${counted(items.at(-1).depth, "step")}`),
    exits.length && el(
      "div.cut", null,
      warning(
        el("b", null, "Cut short. "),
        `It ${direction === "up" ? "may go on behind" : "goes on to"} ${counted(exits.length, "table")} that this page does not hold, `,
        "and those may change the states below. For all of it, run ", command(`${direction}stream`, fullName(subject)),
      ),
      direction === "down" && el("details", null, el("summary", null, "Where it leaves the page"), entries(exits, (table) => entry({ table }))),
    ),
    items.length > 1 && stateFilter(Object.fromEntries(groups.map(([state, own]) => [state, own.length])), direction),
    entries(inChosenState(items), (item, before) => [
      items.at(-1).depth > 1 && item.depth !== before?.depth && el("h4", null, `Step ${item.depth}`),
      stepEntry(item, direction),
    ]),
  ];
}

/** A direct neighbour comes with a way to its edge, which is how the keyboard reaches edges. */
function stepEntry(item, direction) {
  const { subject, selected } = view;
  const reference = picked(item, SUBJECT);
  const direct = item.depth === 1 && selected[direction].find((edge) => farEnd(edge, direction).key === keyOf(item.table, item.column));
  const own = entry(
    reference,
    direct?.moves === false && chip("indirect", "filter or join"),
    item.superseded && chip("plain", "superseded"),
    item.state && chip(item.state, item.state),
  );
  if (item.depth > 1 || !source.has(item.table)) return own;
  const edge = direction === "up" ? edgeBetween(item, subject) : edgeBetween(subject, item);
  const label = `The edge ${direction === "up" ? "from" : "to"} ${fullName(reference)}`;
  return el("div.pair", null, own, link(".to-edge", edge, () => goTo(edge), { title: label, "aria-label": label }, icon("edge")));
}

function gapEntry({ table, column, reason, job }) {
  return el("div.told", null, entry(picked({ table, column }, SUBJECT), chip("gap", "gap")), remark(`${reason} (${job})`));
}

function edgeSections(subject) {
  const [from, to] = [sourceOf(subject), subject].map((end) => nodeOf(view.graph, end));
  const between = to.table.up.find((edge) => edge.from === from.table);
  const edges = between.columnEdges.filter((edge) => !subject.column || (edge.from === from && edge.to === to));
  const processes = subject.column ? unique(edges.map((edge) => edge.process)) : between.processes;
  const filters = unique(processes.flatMap((process) => process.filters)).filter((column) => column.table === from);
  const kind = (edge) => chip(edge.kind, KINDS[edge.kind] ?? edge.kind);
  const pair = (edge) => {
    const reference = edgeBetween(referenceTo(edge.from), referenceTo(edge.to));
    const text = el("span.name", null, edge.from.label, el("span.muted", null, " → "), edge.to.label);
    return link(".entry", reference, () => goTo(reference), null, text, kind(edge));
  };
  return [
    section("From", entries([referenceTo(from)], (end) => entry(end))),
    section("To", entries([referenceTo(to)], (end) => entry(end))),
    subject.column
      ? section("The value is", edges.map((edge) => [el("p", null, kind(edge)), edge.kind !== "copy" && edge.expression && code(edge.expression)]))
      : section(counted(edges.length, "column edge"), entries(edges, pair)),
    section("Rows are chosen by", entries(filters, (column) => entry(referenceTo(column)))),
    section("Written by", listed(processes, processDetails)),
  ];
}

function jobSections(job, { writes, reads, wrote }) {
  const tables = (names) => [names.length && el("p.total", null, counted(names.length, "table")), entries(names, (table) => entry({ table }))];
  const own = view.graph.processes.filter((process) => process.jobs.includes(job) && view.shown.has(process.target.name));
  return [
    content.isPart && section("", warning("The job may also write and read tables that this page does not hold.")),
    section("Writes", tables(writes)),
    section("Reads for that", tables(reads)),
    section("Wrote earlier", tables(wrote)),
    section("Its statements in this view", listed(own, (process) => processDetails(process, true))),
  ];
}

function processDetails(process, namesOutput) {
  const time = timeOf(process.lastRun);
  return el(
    "article.process", null,
    el(
      "header", null,
      el("b", null, namesOutput === true ? process.target.name : process.jobs.map((job, i) => [i && ", ", jobLink(job)])),
      process.superseded && chip("plain", "superseded"), chip("copy", process.operation),
    ),
    facts({
      "Last run": process.ran ? time : "not seen to run",
      Stated: !process.ran && time,
      User: process.user,
      Rows: process.rows?.toLocaleString("en"),
      Delivery: process.deliveries.length && process.deliveries.map(delivery),
    }),
    listed(process.gaps, ({ column, reason }) => warning(el("b", null, column ? `Gap in ${column}: ` : "Gap: "), reason)),
    process.sql && code(process.sql),
  );
}

function delivery({ to, state, reason }) {
  const name = DESTINATIONS[to] ?? to;
  const text = {
    delivered: `delivered to ${name}`, pending: `pending for ${name}`,
    refused: `refused by ${name}`, stored: "in the local store",
  }[state];
  return el("p", null, chip(state, text), reason && ` ${reason}`);
}
