// The parts that the panel is made of.

const FIRST_ENTRIES = 8; // few, so that the sections below a long list stay in sight
const FURTHER_ENTRIES = 100;
const KEYWORDS = new RegExp(`\\b(${`
  all alter and as between by case create cross delete distinct else end exists from full group
  having if in inner insert into is join lateral left like limit matched merge not null on or order
  outer over overwrite partition replace right select set table then union update using values view
  when where with`.trim().split(/\s+/).join("|")})\\b`, "i");

function section(heading, ...parts) {
  const items = parts.flat(Infinity).filter(Boolean);
  return items.length && el("section", null, heading && el("h3", null, heading), items);
}

const remark = (...parts) => el("p.muted", null, parts);
const warning = (...parts) => el("p.gap", null, parts);

function facts(values) {
  const known = Object.entries(values).filter(([, value]) => value);
  return known.length && el("dl", null, known.map(([name, value]) => [el("dt", null, name), el("dd", null, value)]));
}

const entries = (items, make) => items.length && el("div", null, listed(items, make));

/** The first items, and a button that lists more in its own place. `make` also gets the one before. */
function listed(items, make, start = 0) {
  const end = start + (start ? FURTHER_ENTRIES : FIRST_ENTRIES);
  const onclick = ({ currentTarget }) => {
    const [before, parent] = [currentTarget.previousElementSibling, currentTarget.parentElement];
    currentTarget.replaceWith(...listed(items, make, end));
    const after = (each) => before.compareDocumentPosition(each) === Node.DOCUMENT_POSITION_FOLLOWING;
    ([...parent.querySelectorAll("a, button, pre, summary")].find(after) ?? byId("panel")).focus();
  };
  const more = end < items.length && el("button.entry.more", { onclick }, `${figure(items.length - end)} more…`);
  return [items.slice(start, end).map((item, i) => make(item, items[start + i - 1])), more].flat(Infinity).filter(Boolean);
}

function entry(reference, ...chips) {
  const attributes = { title: fullName(reference) };
  return reference.job || source.has(reference.table)
    ? link(".entry", reference, () => goTo(reference), attributes, nameOf(reference), chips)
    : el("div.entry", attributes, nameOf(reference), chip("plain", "not on this page"), chips);
}

const jobLink = (job) => link(".job", { job }, () => goTo({ job }), null, job);

/** What an answer rests on. On a served page, a time that one suggests can be followed. */
function notes(sentences) {
  return unique(sentences).map((sentence) => {
    const [, before, asOf] = source.isLive && /^(.*) To see that way, add --as-of (\S+)$/.exec(sentence) || [];
    if (!asOf) return remark(sentence);
    return remark(`${before} `, link("", { ...view.subject, asOf }, () => rescope({ asOf }), null, "See that way."));
  });
}

/** The count of each state. Pressing one lists only that. */
function stateFilter(counts, id) {
  const buttons = rule.order.filter((state) => counts[state]).map((state) => {
    const pressed = view.address.state === state;
    const onclick = () => adjust({ state: pressed ? null : state });
    return el(`button.chip.${state}`, { "data-id": `${id} ${state}`, "aria-pressed": pressed, onclick }, `${figure(counts[state])} ${state}`);
  });
  return buttons.length && el("div.states", null, buttons);
}

/** A state that this list has none of filters nothing, as no button would show that it does. */
function inChosenState(items) {
  const chosen = items.filter((item) => item.state === view.address.state);
  return chosen.length ? chosen : items;
}

function code(sql) {
  const parts = sql.split(KEYWORDS).map((part, i) => (i % 2 ? el("b", null, part) : part));
  return el("pre", { tabindex: 0 }, parts);
}
