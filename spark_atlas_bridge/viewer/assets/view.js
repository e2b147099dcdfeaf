// What is on show, what is open and what is selected.

const MOST_SHOWN_AT_FIRST = 40;
const MOST_OPEN_AT_FIRST = 16;
const MOST_REVEALED_AT_ONCE = 25;
const MOST_ROWS = 14;

const view = {
  shown: new Set(),
  open: new Set(),
  whole: new Set(), // open tables that list even their columns past MOST_ROWS
  selected: null,
  path: null,
};

/** A small graph shows whole; a large one shows just the surroundings of `node`. */
function showAround(node) {
  view.shown = new Set(tables.length <= MOST_SHOWN_AT_FIRST ? tables : nearest(node, trace(node)));
}

function setSelected(node) {
  view.selected = node;
  view.path = node && trace(node);
  if (!node) return;
  if (!view.shown.has(node.table)) showAround(node);
  if (!isColumn(node)) return;
  for (const table of nearest(node, view.path)) view.shown.add(table);
}

function hiddenNextTo(table, direction) {
  return table[direction].map((edge) => farEnd(edge, direction))
    .filter((far) => !view.shown.has(far));
}

/** A closed table still lists the columns that are on the selected path. */
function rowsOf(table) {
  const limit = view.whole.has(table) ? Infinity : view.open.has(table) ? MOST_ROWS : 0;
  const columns = table.columns.filter((column, i) => i < limit || view.path?.states.has(column));
  return { columns, more: limit ? table.columns.length - columns.length : 0 };
}
