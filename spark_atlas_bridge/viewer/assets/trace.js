// The walk of `upstream` and `downstream`, for a file that has no store to ask.
// The rule came with the content: a turn is what some flows in a row do to the state of a value.

const WHOLE = [{ target: [], path: [], turn: rule.start }];

const isAny = (step) => step === rule.values || step === rule.unnamed;
const mayMeet = (one, other) =>
  one === other || ((isAny(one) || isAny(other)) && one !== rule.keys && other !== rule.keys);
const overlap = (one, other) => one.every((step, i) => i >= other.length || mayMeet(step, other[i]));
const wholeOf = (node) => node.column ?? node;
const isWithin = (node, other) =>
  wholeOf(node) === wholeOf(other) && other.path.every((step, i) => step === node.path[i]);
const waysOf = (node, direction) => (isColumn(node) ? node.column[direction] : node.ways[direction]);

/** A field is a node with a `path` within its `column`. There is one node for each path. */
function fieldAt(column, path) {
  if (!path.length) return column;
  const key = JSON.stringify(path);
  column.byPath ??= new Map();
  if (!column.byPath.has(key)) {
    const steps = path.filter((step) => step !== rule.values && step !== rule.keys);
    const shown = steps.map((step) => (step.includes(".") ? `.\`${step}\`` : `.${step}`)).join("");
    column.byPath.set(key, { table: column.table, column, path, shown });
  }
  return column.byPath.get(key);
}

/** Keeps a trace finite, as the commands do: past a limit, a field stands for all within it. */
function limited() {
  const [standIns, before, counts] = [new Map(), new Map(), new Map()];
  return (near, column, path, rest) => {
    const wanted = fieldAt(column, [...path, ...rest].slice(0, rule.deepest));
    if (!rest.length) return wanted;
    if (!standIns.has(wanted)) {
      const [depths, seen] = [new Set(), new Set()];
      for (let node = near; node && !seen.has(node); node = before.get(node)) {
        seen.add(node);
        if (node.column === column && node.path.length < wanted.path.length) depths.add(node.path.length);
      }
      counts.set(column, (counts.get(column) ?? 0) + 1);
      const cut = depths.size >= rule.mostRounds ? wanted.path.slice(0, Math.max(...depths)) : wanted.path;
      const found = fieldAt(column, counts.get(column) > rule.mostFields ? path : cut);
      standIns.set(wanted, found);
      if (!before.has(found)) before.set(found, near);
    }
    return standIns.get(wanted);
  };
}

/** Whether the rows that a process wrote to `node` were copied on to where they still are. */
function livesOn(process, node, onwardFrom, seen = new Set()) {
  if (!process.onward.size) return false;
  if (process.onward.has(undefined) && wholeOf(node).exits.length) return true; // off this page
  return onwardFrom(node).some((way) => {
    if (!process.onward.has(way.process) || seen.has(way)) return false;
    seen.add(way);
    return process.onward.get(way.process) || livesOn(way.process, way.to, onwardFrom, seen);
  });
}

const readersOf = (node) => waysOf(node, "down");

/**
 * Maps each place that is reached, nearest first, to its depth, the ways there and its gaps.
 * `passing` is the process whose rows were there only for a time, so that only their readers count.
 */
function search(start, direction, counts) {
  const [here, there] = direction === "down" ? ["path", "target"] : ["target", "path"];
  const reached = new Map([[start, { depth: 0, via: [], gaps: [], passings: [null] }]]);
  const [waiting, field] = [[[start, null]], limited()];
  for (const [near, passing] of waiting) {
    const step = reached.get(near);
    step.gaps.push(...gapsAt(near, direction).filter((gap) => counts(gap, near, passing)));
    for (const edge of waysOf(near, direction)) {
      if (!counts(edge, near, passing)) continue;
      const stays = direction === "up" || (passing ? passing.onward.get(edge.process) : !edge.superseded);
      const [end, next] = [farEnd(edge, direction), stays ? null : edge.process];
      for (const strand of edge.strands ?? WHOLE) {
        if (!overlap(strand[here], near.path)) continue;
        const rest = strand.intact ? near.path.slice(strand[here].length) : [];
        const far = strand[there].length || rest.length ? field(near, end, strand[there], rest) : end;
        if (!reached.has(far)) reached.set(far, { depth: step.depth + 1, via: [], gaps: [], passings: [] });
        const { via, passings } = reached.get(far);
        via.push({ to: near, process: edge.process, turn: strand.turn });
        if (passings.includes(next)) continue;
        passings.push(next);
        waiting.push([far, next]);
      }
    }
  }
  return reached;
}

/** Each is like an edge to the column, or table, whose sources are not fully known. */
function gapsAt(node, direction) {
  const processes = direction === "up" ? node.table.writers : node.table.ways.down.map((way) => way.process);
  return processes.flatMap((process) => {
    const unmapped = process.unmapped && isColumn(node) ? [{ column: "", reason: rule.noColumns }] : [];
    return [...process.gaps, ...unmapped]
      .filter(({ column }) => direction === "down" || !isColumn(node) || !column || column === node.column.label)
      .map((gap) => {
        const to = process.target.columns.find((each) => each.label === gap.column) ?? process.target;
        return { ...gap, to, process, superseded: process.superseded };
      });
  });
}

function searchDown(start) {
  return search(start, "down", (edge, _, passing) => {
    if (passing && !passing.onward.has(edge.process)) return false;
    if (passing ? passing.onward.get(edge.process) : !edge.superseded) return true;
    return livesOn(edge.process, edge.to, readersOf);
  });
}

/** An ended flow counts if its rows came this way, which a later way may be the first to show. */
function searchUp(start) {
  let [reached, known] = [new Map(), -1];
  const waysTo = (node) => reached.get(node)?.via ?? [];
  for (;;) {
    let hasEnded = false;
    reached = search(start, "up", (edge, near) => {
      hasEnded ||= edge.superseded;
      return !edge.superseded || livesOn(edge.process, near, waysTo);
    });
    const ways = sum([...reached.values()].map((step) => step.via.length + step.gaps.length));
    if (!hasEnded || ways <= known) return reached;
    known = ways;
  }
}

/** Follows what each way does to the value. Nothing passes for safe where a gap may lead too. */
function markStates(start, reached, direction) {
  const onward = new Map([...reached.keys()].map((node) => [node, []]));
  const byTable = Map.groupBy(reached.keys(), (node) => node.table);
  for (const [far, { via }] of reached) {
    for (const { to: near, turn, process } of via) {
      onward.get(near).push([far, turn]);
      const isDoubted = direction === "up" && reached.get(near).gaps.some((gap) => gap.process === process);
      if (isDoubted) onward.get(near).push([far, rule.gap]);
    }
  }
  for (const [near, { gaps }] of direction === "down" ? reached : []) {
    for (const { process, column } of gaps) {
      const behind = byTable.get(process.target)?.filter((far) => !column || far.column.label === column);
      for (const far of behind ?? []) onward.get(near).push([far, rule.gap]);
    }
  }
  const waiting = [[start, rule.start]];
  for (const [node, soFar] of waiting) {
    const step = reached.get(node);
    if ((step.turns ??= []).includes(soFar)) continue;
    step.turns.push(soFar);
    if (showsMore(rule.states[soFar], step.state)) step.state = rule.states[soFar];
    for (const [far, turn] of onward.get(node)) {
      waiting.push([far, direction === "down" ? rule.then[soFar][turn] : rule.then[turn][soFar]]);
    }
  }
}

/** Each name once, and no field within another that shows as much. */
function fieldsAmong(places, reached) {
  const shown = new Map();
  for (const node of places) {
    const { state } = reached.get(node);
    const around = node.path.map((_, end) => fieldAt(node.column, node.path.slice(0, end)));
    const rivals = around.filter((each) => places.includes(each)).map((each) => reached.get(each).state);
    if ([...rivals, shown.get(node.shown ?? "")].every((other) => showsMore(state, other))) {
      shown.set(node.shown ?? "", state);
    }
  }
  return shown.size === 1 && shown.has("") ? [] : [...shown].sort();
}

/** One step for each table or column, and all that tells where the walk is not the whole truth. */
function side(start, direction) {
  const reached = direction === "up" ? searchUp(start) : searchDown(start);
  if (isColumn(start)) markStates(start, reached, direction);
  const waysTo = (places) => places.flatMap((node) => reached.get(node).via);
  const ends = (ways) => unique(ways.map((way) => wholeOf(way.to))).map((node) => Object.values(referenceTo(node)));
  const groups = Map.groupBy(reached.keys(), (node) => (isWithin(node, start) ? null : wholeOf(node)));
  const steps = [...groups].filter(([whole]) => whole).map(([whole, places]) => ({
    ...referenceTo(whole),
    depth: reached.get(places[0]).depth,
    state: rule.order.find((state) => places.some((node) => reached.get(node).state === state)) ?? "",
    fields: isColumn(whole) ? fieldsAmong(places, reached) : [],
    via: ends(waysTo(places)),
    superseded: waysTo(places).every((way) => way.process.superseded),
  }));
  const gaps = [...reached.values()].flatMap((step) => step.gaps).map(({ process, column, reason }) => (
    { table: process.target.name, column, reason, job: process.jobs.join(", ") }));
  const places = [...reached.keys()].map(wholeOf);
  const exits = direction === "down"
    ? places.flatMap((node) => node.exits)
    : places.map((node) => node.table).filter((table) => !table.loaded);
  return {
    steps,
    back: ends(waysTo(groups.get(null))),
    gaps: [...new Map(gaps.map((gap) => [JSON.stringify(gap), gap])).values()],
    exits: unique(exits).map((table) => table.name),
    notes: content.notes,
  };
}
