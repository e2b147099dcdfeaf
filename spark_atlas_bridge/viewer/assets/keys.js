// The keyboard. The arrows go along rows and edges, and Tab on to the panel.

const PAN_STEP = 80;
const ZOOM_STEP = 1.25;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const PAGES = { PageUp: -1, PageDown: 1 };
const SHORTCUTS = {
  "/": () => byId("search").select(),
  Escape: () => view.subject && select(null),
  "+": () => zoom(ZOOM_STEP),
  "=": () => zoom(ZOOM_STEP),
  "-": () => zoom(1 / ZOOM_STEP),
  0: () => fit(view.shown),
};

function onKey(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || target.matches("input, select")) return;
  if (!viewport.checkVisibility() && key !== "/") return;
  const [arrow, card] = [!byId("panel").contains(target) && ARROWS[key], target.closest(".card")];
  if (arrow && card && !event.shiftKey) move(target, ...arrow);
  else if (arrow) pan(-arrow[0] * PAN_STEP, -arrow[1] * PAN_STEP);
  else if (card && PAGES[key]) stepFrom(card.querySelector(".title"), ".title", PAGES[key]);
  else if (SHORTCUTS[key]) SHORTCUTS[key]();
  else return;
  event.preventDefault();
}

function stepFrom(element, selector, step) {
  const stops = [...byId("cards").querySelectorAll(selector)];
  stops[stops.indexOf(element) + step]?.focus();
}

function move(element, dx, dy) {
  const card = element.closest(".card");
  if (dy) return stepFrom(element.matches(".row") ? element : card.querySelector(".title"), ".title, .row", dy);
  const [table, direction] = [view.graph.named.get(card.ariaLabel), dx < 0 ? "up" : "down"];
  const column = table.columns.find((each) => each.key === element.dataset.id);
  for (const far of [...column?.[direction] ?? [], ...table[direction]].map((edge) => farEnd(edge, direction))) {
    const next = view.shown.has(far.table.name) && elementOf(far.key);
    if (next && next !== element) return next.focus();
  }
}

function followKeys() {
  addEventListener("keydown", onKey);
  viewport.addEventListener("focusin", ({ target }) => {
    if (!target.closest(".card")) return;
    makeTabStop(target.closest(".card"));
    if (target.matches(":focus-visible")) bringIntoView(target);
  });
}
