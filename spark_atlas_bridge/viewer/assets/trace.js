// Following a column or field along the strands of its edges. The rule came with the content:
// a turn is what some flows in a row do to the state of a value.

const MOST_NEAR = 24;
const MOST_IN_LAYER = 5;

const GAP = [{ target: [], path: [], turn: rule.gap }];

const isAny = (step) => step === rule.values || step === rule.unnamed;
const mayMeet = (one, other) =>
  one === other || ((isAny(one) || isAny(other)) && one !== rule.keys && other !== rule.keys);
const overlap = (one, other) => one.every((step, i) => i >= other.length || mayMeet(step, other[i]));
const isWithin = (node, other) =>
  node.column === other.column && other.path.every((step, i) => step === node.path[i]);
const showsMore = (state, other) => !other || rule.order.indexOf(state) < rule.order.indexOf(other);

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

/** A gap may join any column of a table that was read to the column, or table, that has it. */
function gapEdges(node, direction) {
  const parts = (table) => (table.columns.length ? table.columns : [table]);
  const from = node.column ?? node;
  return node.table[direction].filter((edge) => edge.gaps.size).flatMap((edge) => {
    const behind = edge.gaps.has("") ? parts(edge.to) : parts(edge.to).filter((c) => edge.gaps.has(c.label));
    if (direction === "down") return behind.map((to) => ({ from, to, strands: GAP, over: edge }));
    return behind.includes(from) ? parts(edge.from).map((each) => ({ from: each, to: from, strands: GAP })) : [];
  });
}

/** Maps each column or field that is reached, nearest first, to its state and first edge. */
function follow(start, direction, throughGaps, edges = new Set()) {
  const [here, there] = direction === "down" ? ["path", "target"] : ["target", "path"];
  const [found, field] = [new Map(), limited()];
  const waiting = [[start, rule.start]];
  for (const [node, soFar] of waiting) {
    const ways = isColumn(node) ? node.column[direction] : [];
    for (const edge of throughGaps ? [...ways, ...gapEdges(node, direction)] : ways) {
      for (const strand of edge.strands) {
        if (!overlap(strand[here], node.path)) continue;
        const rest = strand.intact ? node.path.slice(strand[here].length) : [];
        const end = farEnd(edge, direction);
        const far = strand[there].length || rest.length ? field(node, end, strand[there], rest) : end;
        const turn = direction === "down" ? rule.then[soFar][strand.turn] : rule.then[strand.turn][soFar];
        edges.add(edge.over && !edge.over.columnEdges.length ? edge.over : edge);
        const way = found.get(far) ?? found.set(far, { edge, turns: [] }).get(far);
        if (way.turns.includes(turn)) continue;
        way.turns.push(turn);
        waiting.push([far, turn]);
        if (showsMore(rule.states[turn], way.state)) way.state = rule.states[turn];
      }
    }
  }
  return new Map([...found].filter(([node]) => !isWithin(node, start)));
}

/** Each name once, and no field within another that shows as much. */
function distinct(found) {
  const byName = new Map();
  for (const [node, { state }] of found) {
    const around = node.path.map((_, end) => found.get(fieldAt(node.column, node.path.slice(0, end))));
    const rivals = [...around, found.get(byName.get(node.name))];
    if (rivals.every((each) => showsMore(state, each?.state))) byName.set(node.name, node);
  }
  return new Map([...byName.values()].map((node) => [node, found.get(node)]));
}

function traceValue({ column, path }, edges) {
  const start = fieldAt(column, path);
  const up = follow(start, "up", false, edges);
  // Upstream, a gap would list every column of its inputs. So it only casts doubt on known ones.
  if ([start, ...up.keys()].some((node) => gapEdges(node, "up").length)) {
    const doubted = follow(start, "up", true);
    for (const [node, way] of up) {
      if (doubted.has(node) && showsMore(doubted.get(node).state, way.state)) way.state = doubted.get(node).state;
    }
  }
  return { up: distinct(up), down: distinct(follow(start, "down", true, edges)) };
}

function traceTable(start, edges) {
  const [up, down] = ["up", "down"].map((direction) => {
    const found = new Map([[start, {}]]);
    for (const node of found.keys()) {
      for (const edge of node[direction]) {
        edges.add(edge);
        if (!found.has(farEnd(edge, direction))) found.set(farEnd(edge, direction), { edge });
      }
    }
    found.delete(start);
    return found;
  });
  return { up, down };
}

/** A node's whole path: what lies in each direction, the edges, and each column's state. */
function trace(start) {
  const edges = new Set();
  const { up, down } = isColumn(start) ? traceValue(start, edges) : traceTable(start, edges);
  const states = new Map();
  for (const [node, { state }] of [[start, { state: rule.states[rule.start] }], ...up, ...down]) {
    const whole = node.column ?? node;
    if (!states.has(whole) || (state && showsMore(state, states.get(whole)))) states.set(whole, state);
  }
  const lit = [...[...states.keys()].map((node) => node.table), ...start.column?.filters ?? []];
  return { up, down, edges, states, tables: new Set(lit) };
}

/** The tables of a path. Of a long one, a connected part near its start that fits a screen. */
function nearest(start, path) {
  if (path.tables.size <= MOST_NEAR) return path.tables;
  const found = new Set([start.table]);
  for (const direction of ["up", "down"]) {
    const side = new Set([start.table]);
    for (const [{ table }, { edge }] of path[direction]) {
      if (side.size > MOST_NEAR / 2) break;
      const crowded = [...found].filter((each) => each.layer === table.layer).length >= MOST_IN_LAYER;
      if (crowded || !(side.has(edge.from.table) || side.has(edge.to.table))) continue;
      side.add(table);
      found.add(table);
    }
  }
  return found;
}
