// The history, readers and exposure of the subject. They need the store, which a file has not.

const EVENT_TONES = { write: "copy", create: "delivered", failure: "refused", drop: "refused", truncate: "pending" };

const TABS = Object.assign(Object.create(null), {
  history: { label: "History", verb: "history", sections: historySections },
  readers: { label: "Readers", verb: "usage", sections: readerSections },
  exposure: { label: "Exposure", verb: "exposure", sections: exposureSections },
});

let lastTab = {}; // so that choosing a state, or folding a table, does not ask again

function tabs() {
  const chosen = TABS[view.address.tab] ? view.address.tab : "";
  const links = [["", { label: "Lineage" }], ...Object.entries(TABS)].map(([tab, { label }]) => {
    const attributes = { "data-id": `tab ${tab}`, "aria-current": tab === chosen ? "page" : null };
    return link("", { ...view.subject, tab }, () => adjust({ tab, state: null }, { isNewEntry: true }), attributes, label);
  });
  return el("nav.tabs", { "aria-label": "About it" }, links);
}

async function fillTab(body) {
  const { subject, trace, address: { tab } } = view;
  if (!source.isLive) {
    const advice = ["A file holds only lineage. Open the page of a collector, or run ", command(TABS[tab].verb, fullName(subject))];
    return fill(body, section(TABS[tab].label, remark(advice)));
  }
  const isKnown = lastTab.trace === trace && lastTab.tab === tab;
  if (!isKnown) fill(body, section("", remark("Asking the collector…")));
  try {
    const answer = isKnown ? lastTab.answer : await source[tab](subject, scopeOf(view.address));
    lastTab = { trace, tab, answer };
    fill(body, TABS[tab].sections(answer), section("What this rests on", notes(answer.notes)));
  } catch (problem) {
    if (!(problem instanceof Problem)) throw problem;
    fill(body, section("", warning(problem.message)));
  }
}

/** Says so where the collector sent only the first of a long answer. */
function ifCut(items, total, verb) {
  const advice = [`This lists ${figure(items.length)} of ${figure(total)}. For all, run `, command(verb, fullName(view.subject))];
  return total > items.length && warning(advice);
}

function historySections({ items, total }) {
  const told = ({ at, event, job, detail }) => el(
    "div.event", null,
    el("header", null, chip(EVENT_TONES[event] ?? "plain", event), el("time.muted", null, timeOf(at))),
    el("p", null, detail),
    job && remark(event === "write" ? jobLink(job) : job),
  );
  const summary = total ? el("p.total", null, `${counted(total, "event")}, newest first`) : remark("The store has seen it only being read.");
  return section("", summary, ifCut(items, total, "history"), listed(items, told));
}

const reading = ({ user, reads, last_read: at }) =>
  [user, counted(reads, "read"), `last on ${timeOf(at)}`].filter(Boolean).join(" · ");

function readerSections({ items, total }) {
  const told = (reader) => el(
    "div.event", null,
    el("header", null, el("b", null, reader.job), chip(rule.order.includes(reader.how) ? reader.how : "plain", reader.how)),
    remark(reading(reader)),
    facts({ Columns: reader.columns.join(", "), Through: reader.through.join(", ") }),
  );
  const summary = total ? el("p.total", null, counted(total, "reader")) : remark("No query that the store knows of has read it.");
  return section("", summary, ifCut(items, total, "usage"), listed(items, told));
}

function exposureSections({ items, counts, isComplete }) {
  const total = sum(Object.values(counts));
  const hop = ([name, job, gap]) => el("li", null, name, job && el("span.muted", null, ` by ${job}`), gap && [" ", chip("gap", "gap"), ` ${gap}`]);
  const told = (item) => el(
    "div.told", null,
    entry(picked(item, SUBJECT), chip(item.state, item.state)),
    item.path.length > 1 && el("details", null, el("summary", null, `How it got there, in ${counted(item.path.length - 1, "step")}`), el("ol", null, item.path.map(hop))),
    item.readers.length && el(
      "details", null, el("summary", null, `Queried by ${counted(item.readers.length, "reader")}`),
      el("ol", null, item.readers.map((each) => el("li", null, each.job, " ", chip(each.state, each.state), remark(reading(each))))),
    ),
  );
  return section(
    "",
    el("p.total", null, `${isComplete ? "" : "At least "}${counted(total, "place")} where it lies now`),
    !isComplete && warning(el("b", null, "Cut short. "), "The search ran out of its budget, so there may be more."),
    ifCut(items, total, "exposure"),
    stateFilter(counts, "exposure"),
    entries(inChosenState(items), told),
  );
}
