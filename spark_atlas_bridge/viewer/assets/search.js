// The search box: every word typed must be somewhere in the full name of a table, column or field.

const MOST_MATCHES = 12;

let searchIndex;

function matchesOf(text) {
  const words = text.toLowerCase().replaceAll("`", "").split(/\s+/).filter(Boolean);
  if (!words.length) return [];
  const last = words.at(-1);
  const [exact, inLabel, elsewhere] = [[], [], []];
  searchIndex ??= searchable();
  const holdsAll = ({ name }) => words.every((word) => name.includes(word));
  for (const { node, name, label } of searchIndex.filter(holdsAll)) {
    if (name === last || label === last) exact.push(node);
    else (label.includes(last) ? inLabel : elsewhere).push(node);
  }
  const found = [...exact, ...inLabel, ...elsewhere];
  return found.length || words.length > 1 ? found : anyKey(last);
}

function searchable() {
  const columns = tables.flatMap((table) => table.columns);
  return [...tables, ...columns, ...columns.flatMap((column) => column.fields)].map((node) => ({
    node,
    name: node.name.toLowerCase().replaceAll("`", ""),
    label: (node.path.at(-1) ?? node.label).toLowerCase(),
  }));
}

/** Text, a variant or a map may have a key that no job has named. */
function anyKey(text) {
  const parents = searchIndex.filter(({ node, name }) => isColumn(node) && text.startsWith(`${name}.`));
  const { node, name } = parents.sort((a, b) => a.name.length - b.name.length).at(-1) ?? {};
  const steps = node ? text.slice(name.length + 1).split(".") : [""];
  if (steps.includes("") || new RegExp(rule.closedTypes, "i").test(node.type)) return [];
  return [fieldAt(node.column, [...node.path, ...steps])];
}

function followSearch() {
  const [input, list] = [byId("search"), byId("matches")];
  let [found, total, active] = [[], 0, 0];

  const option = (node, i) => el(
    "li",
    { id: `match-${i}`, role: "option", "aria-selected": i === active, onclick: () => goTo(node) },
    nameOf(node),
    el("span.muted", null, node.path.length ? "field" : isColumn(node) ? "column" : "table"),
  );
  const show = (open) => {
    const note = total ? `${(total - found.length).toLocaleString("en")} more` : "Nothing has that name";
    list.replaceChildren(...found.map(option));
    if (!total || total > found.length) list.append(el("li.muted", { role: "presentation" }, note));
    list.hidden = !open;
    input.setAttribute("aria-expanded", open);
    input.setAttribute("aria-activedescendant", open && total ? `match-${active}` : "");
  };
  const search = () => {
    const all = matchesOf(input.value);
    [found, total, active] = [all.slice(0, MOST_MATCHES), all.length, 0];
    show(Boolean(input.value.trim()));
  };

  input.addEventListener("input", search);
  input.addEventListener("focus", search);
  input.addEventListener("blur", () => show(false));
  list.addEventListener("mousedown", (event) => event.preventDefault()); // or blur would come first
  input.addEventListener("keydown", (event) => {
    event.stopPropagation();
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && found.length) {
      active = (active + step + found.length) % found.length;
      show(true);
    } else if (event.key === "Enter" && found.length) goTo(found[active]);
    else if (event.key === "Escape") input.blur();
    else return;
    event.preventDefault();
  });
}
