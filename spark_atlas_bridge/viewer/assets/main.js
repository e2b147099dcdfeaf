// What the user can do. Each action goes to an address, and the view follows from that alone.

let latest; // the move under way, which alone may draw
let busy = 0;

const isAllOpen = () => [...view.shown].every((name) => view.open.has(name));
const isAllShown = () => view.overview.all?.every((name) => view.shown.has(name));
const asItIs = () => ({ ...scopeOf(view.address), show: [...view.shown], open: [...view.open], whole: [...view.whole] });

async function whileBusy(work) {
  document.body.ariaBusy = ++busy > 0;
  try {
    return await work;
  } finally {
    document.body.ariaBusy = --busy > 0;
  }
}

function tell(message) {
  byId("notice").textContent = message;
  byId("notice").hidden = !message;
}

/**
 * Returns whether it arrived. `frame` is "all", "subject", "hidden" for the subject only if some of
 * its path is out of sight, or a camera. Otherwise `anchor` stays where it is on the screen.
 */
function go(address, options) {
  return whileBusy(moveTo(address, options));
}

async function moveTo(address, { isNewEntry = true, extend = false, frame, anchor } = {}) {
  const own = latest = {};
  try {
    const next = await viewOf(address, extend);
    if (own !== latest) return false;
    if (isNewEntry) rememberCamera();
    const [isNewSubject, before] = [!isSame(next.subject, view.subject), positionOf(anchor)];
    view = next;
    writeAddress(view.address, isNewEntry);
    tell("");
    const filling = [source.shown?.(view), drawPanel(isNewSubject)];
    draw();
    drawBar();
    const after = positionOf(anchor);
    if (before && after) pan(...before.map((each, i) => (each - after[i]) * camera.scale));
    aim(frame);
    whileBusy(Promise.all(filling));
    return true;
  } catch (problem) {
    if (!(problem instanceof Problem)) throw problem;
    if (own === latest) tell(problem.message);
    return false;
  }
}

function positionOf(reference) {
  const box = reference && boxes.get(reference.table);
  return box && [box.x, box.y + portOf(box, box.columns.find((each) => each.label === reference.column))];
}

function aim(frame) {
  const { path, selected, near, shown, graph } = view;
  const centre = selected ?? graph.named.get(near[0]);
  if (frame?.scale) restoreCamera(frame);
  else if (frame === "whole") fit(shown);
  else if (frame === "all") fit(shown, shown.size > MOST_SHOWN_AT_FIRST && !path ? null : centre);
  else if (frame === "subject" || (frame === "hidden" && path && (isDistant() || ![...path.tables].every(isInView)))) {
    fit(path.tables, centre);
  }
}

function drawBar() {
  const { overview, shown, subject } = view;
  const isPart = shown.size < overview.tables;
  byId("counts").textContent = [
    (isPart ? `${figure(shown.size)} of ` : "") + counted(overview.tables, "table"), counted(overview.jobs, "job"),
  ].join(" · ");
  byId("empty").hidden = shown.size > 0;
  byId("show-all").hidden = !(overview.all?.length > MOST_SHOWN_AT_FIRST);
  byId("show-all").textContent = isAllShown() ? "Show nearby tables" : "Show all tables";
  byId("open-all").hidden = !shown.size;
  byId("open-all").textContent = isAllOpen() ? "Hide columns" : "Show columns";
  document.title = subject ? `Lineage of ${fullName(subject)}` : "Lineage";
}

/** On the canvas, where all that is shown stays. */
function select(reference) {
  const [{ subject, overview, address }, isTraced] = [view, reference && !reference.from];
  const chosen = reference ? { ...reference, tab: isTraced && address.tab } : { view: overview.focus && "graph" };
  const options = { extend: isTraced && Boolean(reference.column), frame: "hidden", anchor: reference ?? subject };
  const hadFocus = byId("panel").contains(document.activeElement);
  return go({ ...asItIs(), ...chosen }, options).then(() => {
    if (hadFocus && !view.subject) elementOf(keyOf(subject.table ?? view.near[0], subject.column))?.focus();
  });
}

/** From the search box or the panel, where it may be anywhere. */
async function goTo(reference) {
  const { show, open } = view.address;
  const opened = open && [...open, ...(kindOf(reference) === "table" ? [reference.table] : [])];
  const kept = reference.from ? asItIs() : { ...scopeOf(view.address), show: show?.includes(EVERY) ? show : null, open: opened };
  if (!await go({ ...kept, ...reference }, { frame: "subject" })) return;
  const isNode = !reference.job && !reference.from;
  (isNode && elementOf(keyOf(reference.table, reference.column)) || byId("panel")).focus({ preventScroll: true });
}

const adjust = (changes, options) => go({ ...view.address, ...asItIs(), ...changes }, { isNewEntry: false, ...options });
const without = (names, table) => [...names].filter((name) => name !== table.name);

function setOpen(table, open) {
  const changes = { open: [...without(view.open, table), ...(open ? [table.name] : [])], whole: without(view.whole, table) };
  adjust(changes, { anchor: referenceTo(table) });
}

const listWhole = (table) => adjust({ whole: [...view.whole, table.name] }, { anchor: referenceTo(table) });

function showMore(table, hidden) {
  const room = Math.min(view.overview.mostDrawn - view.shown.size, MOST_REVEALED_AT_ONCE);
  if (!room) return tell(`One view draws at most ${view.overview.mostDrawn} tables. Choose one in the panel to go on from there.`);
  adjust({ show: [...view.shown, ...hidden.slice(0, room)] }, { isNewEntry: true, anchor: referenceTo(table) });
}

const toggleAllShown = () => adjust({ show: isAllShown() ? null : [EVERY] }, { isNewEntry: true, frame: "whole" });
const toggleAllOpen = () => adjust({ open: isAllOpen() ? [] : [EVERY], whole: [] }, { frame: "all" });

function toggleTheme() {
  const { style } = document.documentElement;
  const dark = style.colorScheme
    ? style.colorScheme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
}

/** A link that leads nowhere says why, over the first view, and stays in the address bar. */
async function openAddress() {
  clearTimeout(cameraTimer);
  const [address, given] = [readAddress(), location.hash];
  if (await go(address, { isNewEntry: false, frame: history.state?.camera ?? "all" })) return;
  const message = byId("notice").textContent;
  if (!message || !given || document.body.matches(".signed-out")) return;
  if (await go({ view: "graph" }, { isNewEntry: false, frame: "all" })) history.replaceState(null, "", given);
  tell(message);
}

function start() {
  for (const [name, pixels] of Object.entries(SIZE)) {
    byId("world").style.setProperty(`--${name}`, `${pixels}px`);
  }
  const clicks = {
    "show-all": toggleAllShown, "open-all": toggleAllOpen, theme: toggleTheme,
    "zoom-in": SHORTCUTS["+"], "zoom-out": SHORTCUTS["-"], fit: SHORTCUTS[0],
  };
  for (const [id, action] of Object.entries(clicks)) byId(id).addEventListener("click", action);
  followPointer(SHORTCUTS.Escape);
  followSearch();
  followKeys();
  addEventListener("popstate", () => whileBusy(openAddress()));
  source.start();
  whileBusy(openAddress());
}

start();
