// The search box.

const FIRST_MATCHES = 12;
const FURTHER_MATCHES = 100;
const MOST_MATCHES = 1000;
const TYPING_PAUSE = 120; // before a collector is asked

function followSearch() {
  const [input, list] = [byId("search"), byId("matches")];
  let [found, active, timer] = [{ text: "", matches: [] }, 0];
  let asking = null; // the search under way, which alone may show its answer

  const canExtend = () => found.more && found.matches.length < MOST_MATCHES;
  const count = () => found.matches.length + (canExtend() ? 1 : 0);
  const option = (i, ...children) => el(
    "li", { id: `match-${i}`, role: "option", "aria-selected": i === active, onclick: () => choose(i) }, children,
  );
  const note = (...parts) => el("li.muted", { role: "presentation" }, el("span", null, parts));
  const show = (open) => {
    const kind = (match) => (match.job || source.has(match.table) ? kindOf(match) : "not on this page");
    const nothing = source.isLive ? "Nothing has that name" : "Nothing on this page has that name";
    fill(
      list,
      found.matches.map((match, i) => option(i, nameOf(match), el("span.kind", null, kind(match)))),
      canExtend() ? option(found.matches.length, el("span.more", null, "More…")) : found.more && note("There are more. Add a word."),
      !found.matches.length && note(found.problem ?? nothing),
      content.isPart && note("This page holds only a part of the store. For any other name, run ", command("graph", "NAME")),
    );
    list.hidden = !open;
    input.setAttribute("aria-expanded", open);
    input.setAttribute("aria-activedescendant", open && count() ? `match-${active}` : "");
    if (open) byId(`match-${active}`)?.scrollIntoView({ block: "nearest" });
  };

  const search = async (limit = FIRST_MATCHES, at = 0) => {
    clearTimeout(timer);
    const [text, own] = [input.value.trim(), asking = {}];
    let answer = { matches: [] };
    try {
      if (text) answer = await source.search({ text, limit }, scopeOf(view.address));
    } catch (problem) {
      if (!(problem instanceof Problem)) throw problem;
      answer.problem = problem.message;
    }
    if (own !== asking) return false;
    [found, active, asking] = [{ ...answer, text }, at, null];
    show(Boolean(text) && document.activeElement === input);
    return true;
  };
  const choose = async (i) => {
    if (i < found.matches.length) await goTo(found.matches[i]);
    else await search(Math.min(i + FURTHER_MATCHES, MOST_MATCHES), i);
  };
  /** Enter means the text as it is now, also if its matches have yet to come. */
  const accept = async () => {
    if (found.text !== input.value.trim() && !await search()) return;
    if (count()) await choose(active);
  };

  input.addEventListener("input", () => {
    clearTimeout(timer);
    if (source.isLive) timer = setTimeout(search, TYPING_PAUSE);
    else search();
  });
  input.addEventListener("focus", () => search());
  input.addEventListener("blur", () => show(false));
  list.addEventListener("mousedown", (event) => event.preventDefault()); // or blur would come first
  input.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && count()) {
      active = (active + step + count()) % count();
      show(true);
    } else if (event.key === "Enter" && !event.isComposing) whileBusy(accept());
    else if (event.key === "Escape") input.blur();
    else return;
    event.preventDefault();
  });
}
