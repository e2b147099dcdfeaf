// Searching within a file, by the rules of `search.py` and in the spellings of `answers/names.py`.

const FIELD_STEP = /`((?:[^`]|``)*)`(?=\.|$)|([^.]+)/g;

const plain = (name) => name.toLowerCase().replaceAll("`", "");
const stepsOf = (text) => [...text.matchAll(FIELD_STEP)].map(([, quoted, bare]) => bare ?? quoted.replaceAll("``", "`"));

/** Text, a variant or a map may have a key that no job has named. Gives nothing for any other. */
function fieldOf(column, shown) {
  if (!shown) return column;
  const steps = stepsOf(shown.toLowerCase());
  for (let end = steps.length; end >= 0; end--) {
    const start = fieldAt(column, steps.slice(0, end)).shown;
    const known = end ? column.fields.find((field) => field.shown === start) : column;
    if (!known) continue;
    const isClosed = end < steps.length && new RegExp(rule.closedTypes, "i").test(known.type);
    return isClosed ? undefined : fieldAt(column, [...known.path, ...steps.slice(end)]);
  }
}

/** Without Atlas's `@cluster`, and with the scheme, host and slashes that the store gives a path. */
function respelled(text) {
  const name = text.replace(/@[^@/]*$/, "");
  if (!name.includes("/")) return name.replace(/^`?spark_catalog`?\.(?=.*\.)/i, "");
  const [, scheme = "file", host = "", folders] = /^(?:([a-z][\w+.-]*):(?=\/))?(?:\/\/([^/]*))?(.*)$/is.exec(name);
  const own = /^(abfs|wasb)s?$/i.test(scheme) ? host : host.replace(/^.*@/, "");
  const parts = [];
  for (const part of folders.replace(/\?[^/]*=.*$/, "").split("/")) {
    if (part === "..") parts.pop();
    else if (part && part !== ".") parts.push(part);
  }
  const start = `${scheme.toLowerCase().replace(/^s3n?$/, "s3a")}:${own && `//${own.toLowerCase()}`}`;
  return `${start}/${parts.join("/")}`;
}

/** The table of that name. A partition, a file or one run's folder stands for what holds it. */
function tableSpelled(graph, text) {
  const name = respelled(text);
  const spellings = name.includes("/") ? [name] : [name.includes(".") ? plain(name) : `default.${plain(name)}`];
  const exact = [text, ...spellings].map((each) => graph.named.get(each)).find(Boolean);
  if (exact || !name.includes("/")) return exact;
  const given = name.split("/");
  const fits = (part, typed) => part === typed || (part.includes("*")
    && new RegExp(`^${part.split("*").map((each) => each.replace(/[^\w]/g, "\\$&")).join(".*")}$`).test(typed));
  return [...graph.named.values()].filter((table) => {
    const parts = table.name.split("/");
    return parts.length <= given.length && parts.every((part, i) => fits(part, given[i]))
      && given.slice(parts.length).every((part) => /[\d=*?[{]/.test(part));
  }).sort((a, b) => b.name.length - a.name.length)[0];
}

/** What a command would take the text for: a table, or else a column or field of one. */
function spelled(graph, text) {
  const name = text.replace(/@[^@/]*$/, "");
  const whole = tableSpelled(graph, text);
  if (whole && !text.includes("/")) return referenceTo(whole);
  if (graph.named.has(respelled(text))) return referenceTo(whole);
  for (let dot = name.lastIndexOf("."); dot > 0; dot = name.lastIndexOf(".", dot - 1)) {
    const [table, steps] = [tableSpelled(graph, name.slice(0, dot)), stepsOf(name.slice(dot + 1).toLowerCase())];
    for (let end = steps.length; table && end > 0; end--) {
      const column = table.columns.find((each) => each.label === steps.slice(0, end).join("."));
      const field = column && fieldOf(column, fieldAt(column, steps.slice(end)).shown);
      if (field) return { ...referenceTo(column), field: field.shown ?? "" };
    }
  }
  return whole && referenceTo(whole);
}

/** Tables and jobs come before columns, and those before fields. */
function searchable(graph) {
  const columns = graph.tables.flatMap((table) => table.columns);
  return [
    ...[...graph.named.values()].map(referenceTo),
    ...unique(graph.processes.flatMap((process) => process.jobs)).sort().map((job) => ({ job })),
    ...columns.map(referenceTo),
    ...columns.flatMap((column) => column.fields.map(({ shown }) => ({ ...referenceTo(column), field: shown }))),
  ].map((reference) => ({ reference, name: plain(fullName(reference)) }));
}

/** Each word must be somewhere in a full name. The best are those whose own name is the last word. */
function matchesOf(graph, text) {
  const words = plain(text).split(/\s+/).filter(Boolean);
  const [named, last] = [spelled(graph, text), words.at(-1)];
  const ranks = [[], [], []];
  graph.index ??= searchable(graph);
  for (const { reference, name } of words.length ? graph.index : []) {
    if (!words.every((word) => name.includes(word))) continue;
    if (named && fullName(named) === fullName(reference) && kindOf(named) === kindOf(reference)) continue;
    const label = name.slice(Math.max(name.lastIndexOf("."), name.lastIndexOf("/")) + 1);
    ranks[label === last || name === words.join(" ") ? 0 : label.includes(last) ? 1 : 2].push(reference);
  }
  return [...(named ? [named] : []), ...ranks.flat()];
}
