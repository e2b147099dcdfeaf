// The details of the selected table or column.

const FIRST_ENTRIES = 8; // few, so that the sections below a long list stay in sight
const FURTHER_ENTRIES = 100;
const VERBS = {
  copy: "copied", transform: "transformed", aggregate: "aggregated", hash: "hashed", mask: "masked",
  concealed: "concealed",
};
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

function columnSections(column) {
  const writers = column.table.writers.filter((process) =>
    column.flows.some((flow) => flow.process === process) || process.gaps.length || process.unmapped);
  const unclear = [...new Set([column, ...view.path.down.keys()].flatMap((node) => node.table.down)
    .filter((edge) => edge.unclear).map((edge) => edge.to))];
  const expressions = column.flows.filter((flow) => flow.expression && flow.kind !== "copy");
  return [
    section("Computed as", [...new Set(expressions.map((flow) => flow.expression))].map(code)),
    section("Comes from", pathEntries("up")),
    section("Ends up in", pathEntries("down")),
    section("May also reach", entries(unclear, (table) => entry(table, chip("gap", "gap")))),
    section("Chooses the rows of", entries([...new Set(column.filters)], (table) => entry(table))),
    section("Written by", listed(writers, processDetails)),
    !column.down.length && !column.filters.length && !unclear.length
      && el("section.muted", null, "Nothing on this page is known to use it."),
  ];
}

function pathEntries(direction) {
  return entries([...view.path[direction]], ([node, edge]) => entry(
    node,
    edge.superseded && chip("plain", "superseded"),
    chip(view.path.verdicts.get(node), VERBS[view.path.verdicts.get(node)]),
  ));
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
