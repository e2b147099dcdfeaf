// What the user can do, and the first view.

const isAllOpen = () => [...view.shown].every((table) => view.open.has(table));

/** Draws again, keeping `node` where it is on the screen. */
function redraw(node) {
  const position = () => {
    const box = boxes.get(node?.table);
    return box && [box.x, box.y + portOf(box, node)];
  };
  const before = position();
  draw();
  const after = position();
  if (before && after) pan(...before.map((each, i) => (each - after[i]) * camera.scale));
  drawBar();
}

function drawBar() {
  const part = view.shown.size < tables.length;
  const edges = tables.flatMap((table) => table.up).reduce((sum, e) => sum + e.columnEdges.length, 0);
  byId("counts").textContent = [
    (part ? `${view.shown.size} of ` : "") + counted(tables.length, "table"),
    counted(edges, "column edge"),
    counted(new Set(content.processes.map((process) => process.job)).size, "job"),
  ].join(" · ");
  byId("show-all").hidden = tables.length <= MOST_SHOWN_AT_FIRST;
  byId("show-all").textContent = part ? "Show all tables" : "Show nearby tables";
  byId("open-all").hidden = !tables.length;
  byId("open-all").textContent = isAllOpen() ? "Hide columns" : "Show columns";
}

function select(node) {
  const anchor = node ?? view.selected;
  setSelected(node);
  drawPanel();
  redraw(anchor);
  if (node && (isDistant() || ![...view.path.tables].every(isInView))) fit(view.path.tables, node);
}

/** From the search box or the panel, where the node may be anywhere. */
function goTo(node) {
  if (!isColumn(node)) view.open.add(node);
  select(node);
  fit(view.path.tables, node);
  elementOf(node.id).focus({ preventScroll: true });
}

function setOpen(table, open) {
  view.whole.delete(table);
  if (open) view.open.add(table);
  else view.open.delete(table);
  redraw(table);
}

function listWhole(table) {
  view.whole.add(table);
  redraw(table);
}

function showMore(table, hidden) {
  for (const each of hidden.slice(0, MOST_REVEALED_AT_ONCE)) view.shown.add(each);
  redraw(table);
}

/** With no name given, a large graph opens around its busiest table. */
function home() {
  const { focus } = content;
  const column = focus && tables[focus.table].columns[focus.column];
  if (focus) return column ? fieldNamed(column, focus.path) : tables[focus.table];
  const degree = (table) => (table.up.length + 1) * (table.down.length + 1);
  return tables.reduce((best, table) => (degree(table) > degree(best) ? table : best));
}

function toggleAllShown() {
  const centre = view.selected ?? home();
  if (view.shown.size < tables.length) view.shown = new Set(tables);
  else showAround(centre);
  redraw();
  fit(view.shown);
}

function toggleAllOpen() {
  view.open = isAllOpen() ? new Set() : new Set(view.shown);
  view.whole.clear();
  redraw();
  fit(view.shown, view.selected ?? home());
}

function toggleTheme() {
  const { style } = document.documentElement;
  const dark = style.colorScheme
    ? style.colorScheme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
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
  followPointer(() => select(null));
  followSearch();
  followKeys();

  byId("empty").hidden = tables.length > 0;
  if (!tables.length) return drawBar();
  const node = home();
  showAround(node);
  view.open = new Set(tables.length <= MOST_OPEN_AT_FIRST ? tables : [node.table]);
  if (content.focus) setSelected(node);
  drawPanel();
  redraw();
  fit(view.shown, node);
}

start();
