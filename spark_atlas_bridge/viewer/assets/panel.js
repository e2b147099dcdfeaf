// The details of the selected table, column or field.

const FIRST_ENTRIES = 8; // few, so that the sections below a long list stay in sight
const FURTHER_ENTRIES = 100;
const DESTINATIONS = {
  atlas: "Atlas", hook: "Atlas's topic", purview: "Purview", openmetadata: "OpenMetadata",
};
const KEYWORDS = new RegExp(`\\b(${`
  all alter and as between by case create cross delete distinct else end exists from full group
  having if in inner insert into is join lateral left like limit matched merge not null on or order
  outer over overwrite partition replace right select set table then union update using values view
  when where with`.trim().split(/\s+/).join("|")})\\b`, "i");

function drawPanel() {
  const [panel, node] = [byId("panel"), view.selected];
  panel.hidden = !node;
  if (!node) return;
  const sections = isColumn(node) ? columnSections(node) : tableSections(node);
  panel.replaceChildren(panelHeading(node), ...sections.filter(Boolean));
  panel.scrollTop = 0;
}

function panelHeading(node) {
  const below = isColumn(node) ? [node.table.name, node.type] : [node.home, node.format];
  return el(
    "header", null, badge(node.table),
    el("div", null, el("h2", null, node.label), el("p.muted", null, below.filter(Boolean).join(" · "))),
    el("button.close", { "aria-label": "Close", onclick: () => select(null) }, icon("cross")),
  );
}

function tableSections(table) {
  const about = facts({ Owner: table.owner, About: table.comment });
  const neighbours = (direction) => entries(table[direction], (edge) => entry(
    farEnd(edge, direction),
    !edge.moves && chip("indirect", "filter or join"),
    edge.superseded && chip("plain", "superseded"),
  ));
  return [
    about.children.length && el("section", null, about),
    section("Written by", listed(table.writers, processDetails)),
    section("Reads", neighbours("up")),
    section("Feeds", neighbours("down")),
    !table.writers.length && el("section.muted", null, "No write to it has been seen."),
  ];
}

function columnSections(node) {
  const { column } = node;
  const writers = column.table.writers.filter((process) =>
    column.flows.some((flow) => flow.process === process) || process.gaps.length || process.unmapped);
  const expressions = column.flows.filter((flow) => flow.expression && flow.kind !== "copy");
  const others = [column, ...column.fields].filter((each) => each.name !== node.name);
  return [
    section("Computed as", [...new Set(expressions.map((flow) => flow.expression))].map(code)),
    section("Comes from", pathEntries("up")),
    section("May also come from", behindGaps(node, "up")),
    section("Ends up in", pathEntries("down")),
    section("May also reach", behindGaps(node, "down")),
    section("Chooses the rows of", entries([...new Set(column.filters)], (table) => entry(table))),
    !view.path.down.size && !column.filters.length
      && el("section.muted", null, "Nothing on this page is known to use it."),
    el("section.muted", null, byId("coverage").content.cloneNode(true)),
    section(node === column ? "Fields" : "Its column and other fields", entries(others, (each) => entry(each))),
    section("Written by", listed(writers, processDetails)),
  ];
}

/** Those that show most come first, under a count of each state. */
function pathEntries(direction) {
  const groups = rule.order.map((state) => [...view.path[direction]].filter(([, way]) => way.state === state));
  const counts = groups.map((group, i) => group.length && `${group.length.toLocaleString("en")} ${rule.order[i]}`);
  const items = entries(groups.flat(), ([node, { state, edge }]) =>
    entry(node, edge.superseded && chip("plain", "superseded"), chip(state, state)));
  return view.path[direction].size > 1 ? [el("p.muted", null, counts.filter(Boolean).join(" · ")), ...items] : items;
}

function behindGaps(start, direction) {
  const edges = [start, ...view.path[direction].keys()].flatMap((node) => gapEdges(node, direction));
  const found = new Set(edges.map((edge) => farEnd(edge, direction).table));
  return entries([...found], (table) => entry(table, chip("gap", "gap")));
}

function processDetails(process) {
  const time = `${new Date(process.lastRun).toISOString().slice(0, 16).replace("T", " ")} UTC`;
  return el(
    "article.process", null,
    el(
      "header", null, el("b", null, process.job),
      process.superseded && chip("plain", "superseded"), chip("copy", process.operation),
    ),
    facts({
      "Last run": process.ran ? time : "not seen to run",
      Stated: !process.ran && time,
      User: process.user,
      Rows: process.rows?.toLocaleString("en"),
      Delivery: process.deliveries.length && process.deliveries.map(delivery),
      "Also reads": process.otherInputs.join(", "),
    }),
    listed(process.gaps, ({ column, reason }) =>
      el("p.gap", null, el("b", null, column ? `Gap in ${column}: ` : "Gap: "), reason)),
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

const section = (heading, items) => items.length && el("section", null, el("h3", null, heading), items);

function facts(values) {
  const known = Object.entries(values).filter(([, value]) => value);
  return el("dl", null, known.flatMap(([name, value]) => [el("dt", null, name), el("dd", null, value)]));
}

const entries = (items, make) => (items.length ? [el("div", null, listed(items, make))] : []);

/** The first items, and a button that lists more in its own place. */
function listed(items, make, count = FIRST_ENTRIES) {
  const rest = items.slice(count);
  const onclick = ({ currentTarget }) => {
    const further = listed(rest, make, FURTHER_ENTRIES);
    currentTarget.replaceWith(...further);
    further[0].focus();
  };
  const more = el("button.entry.muted", { onclick }, `${rest.length.toLocaleString("en")} more…`);
  return [...items.slice(0, count).map(make), ...(rest.length ? [more] : [])];
}

const entry = (node, ...chips) =>
  el("button.entry", { title: node.name, onclick: () => goTo(node) }, nameOf(node), chips);

function nameOf(node) {
  const home = node.name.slice(0, node.name.length - node.label.length);
  return el("span.clip", null, el("span.muted", null, home), node.label);
}

function code(sql) {
  const parts = sql.split(KEYWORDS).map((part, i) => (i % 2 ? el("b", null, part) : part));
  return el("pre", { tabindex: 0 }, parts);
}
