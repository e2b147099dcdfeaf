// The view as the fragment of the page's address, so that reload, Back and a link all keep it.

const SUBJECT = ["table", "column", "field", "from", "fromColumn", "job"];
const TEXTS = ["view", "name", ...SUBJECT, "tab", "state", "filter", "asOf", "cluster"];
const LISTS = ["show", "open", "whole"]; // of tables; left out where they are the usual ones
const EVERY = "*";
const CAMERA_DELAY = 250; // browsers limit how often the history may be changed

const hasAddress = location.protocol !== "about:"; // a notebook's frame has none
let cameraTimer;

const picked = (from, keys) => Object.fromEntries(keys.filter((key) => from[key]).map((key) => [key, from[key]]));
const scopeOf = (address) => picked(address, ["asOf", "cluster"]);

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  const lists = LISTS.filter((key) => given.has(key)).map((key) => [key, given.getAll(key).filter(Boolean)]);
  return { ...picked(Object.fromEntries(given), TEXTS), ...Object.fromEntries(lists) };
}

function linkTo(address) {
  const parts = new URLSearchParams(picked(address, TEXTS));
  for (const key of LISTS.filter((each) => address[each])) {
    for (const name of address[key].length ? address[key] : [""]) parts.append(key, name);
  }
  return `#${parts.toString().replaceAll("%2F", "/").replaceAll("%3A", ":")}`;
}

function writeAddress(address, isNewEntry) {
  if (!hasAddress) return;
  const link = linkTo(address);
  history[isNewEntry && link !== (location.hash || "#") ? "pushState" : "replaceState"](history.state, "", link);
}

/** Where the camera stands depends on the window, so it is kept with the entry and not in links. */
function rememberCamera() {
  clearTimeout(cameraTimer);
  if (hasAddress && boxes.size) history.replaceState({ camera: { ...camera } }, "");
}

function rememberCameraSoon() {
  clearTimeout(cameraTimer);
  cameraTimer = setTimeout(rememberCamera, CAMERA_DELAY);
}

/** A real link, so that it can be copied or opened in a new tab. A plain click stays on the page. */
function link(spec, address, follow, attributes, ...children) {
  const onclick = (event) => {
    if (hasAddress && (event.ctrlKey || event.metaKey || event.shiftKey)) return;
    event.preventDefault();
    follow();
  };
  const href = linkTo({ ...scopeOf(view.address), ...address });
  return el(`a${spec}`, { href, onclick, ...attributes }, children);
}
