// Panning and zooming.

const SMALLEST_SCALE = 0.02;
const LARGEST_SCALE = 2.5;
const DISTANT_SCALE = 0.22;
const READABLE_SCALE = 0.62;
const COMFORTABLE_SCALE = 0.75;
const LARGEST_FITTED_SCALE = 1.1;
const MARGIN = 36;
const LEGEND_HEIGHT = 32;
const DRAG_THRESHOLD = 4;

const viewport = byId("viewport");
const camera = { x: 0, y: 0, scale: 1 };
const isDistant = () => camera.scale < DISTANT_SCALE;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function pan(dx, dy, glide = false) {
  byId("world").classList.toggle("gliding", glide);
  byId("world").classList.toggle("distant", isDistant());
  camera.x += dx;
  camera.y += dy;
  byId("world").style.transform = `translate(${camera.x}px,${camera.y}px) scale(${camera.scale})`;
  rememberCameraSoon();
}

function zoom(factor, x = viewport.clientWidth / 2, y = viewport.clientHeight / 2) {
  const change = clamp(camera.scale * factor, SMALLEST_SCALE, LARGEST_SCALE) / camera.scale;
  camera.scale *= change;
  pan((x - camera.x) * (1 - change), (y - camera.y) * (1 - change));
}

function restoreCamera(kept) {
  Object.assign(camera, kept);
  pan(0, 0);
}

/** The edges of the box around those of the named tables that are on show, and the scale that fits it. */
function frameOf(some) {
  const framed = [...some].map((name) => boxes.get(name)).filter(Boolean);
  const xs = framed.flatMap((box) => [box.x, box.x + CARD_WIDTH]);
  const ys = framed.flatMap((box) => [box.y, box.y + box.height]);
  const [left, right, top, bottom] = [xs, ys].flatMap((all) => [Math.min(...all), Math.max(...all)]);
  const [width, height] = [viewport.clientWidth, viewport.clientHeight - LEGEND_HEIGHT];
  const scale = Math.min((width - 2 * MARGIN) / (right - left), (height - 2 * MARGIN) / (bottom - top));
  return { left, right, top, bottom, width, height, scale };
}

/** Frames some tables. If they would be too small to read, it keeps `node` in the middle instead. */
function fit(some, node = null) {
  if (!boxes.size) return;
  const everything = frameOf(view.shown);
  const isWhole = everything.scale >= COMFORTABLE_SCALE || ![...some].some((name) => boxes.has(name));
  const frame = isWhole ? everything : frameOf(some);
  camera.scale = clamp(frame.scale, node ? READABLE_SCALE : SMALLEST_SCALE, LARGEST_FITTED_SCALE);
  const box = boxes.get(node?.table.name) ?? boxes.values().next().value;
  camera.x = offsetFor(frame.left, frame.right, box.x + CARD_WIDTH / 2, frame.width);
  camera.y = offsetFor(frame.top, frame.bottom, box.y + portOf(box, node), frame.height);
  const isFirstView = !byId("world").style.transform;
  pan(0, 0, !isFirstView);
}

/** Centres a range that fits. Otherwise centres `point`, as far as leaves no side empty. */
function offsetFor(start, end, point, room) {
  const { scale } = camera;
  const [low, high] = [room - MARGIN - end * scale, MARGIN - start * scale];
  return low < high ? clamp(room / 2 - point * scale, low, high) : (low + high) / 2;
}

function isInView(name) {
  const box = boxes.get(name);
  if (!box) return true;
  const [x, y] = [camera.x + box.x * camera.scale, camera.y + box.y * camera.scale];
  return x >= 0 && x + CARD_WIDTH * camera.scale <= viewport.clientWidth
    && y >= 0 && y + box.height * camera.scale <= viewport.clientHeight;
}

/** By offsets, since the screen lags behind the camera while it glides. */
function bringIntoView(element) {
  const card = element.closest(".card");
  const shift = (origin, offset, size, room) => {
    const [start, end] = [offset, offset + size].map((each) => origin + each * camera.scale);
    return Math.max(MARGIN - start, 0) || Math.min(room - MARGIN - end, 0);
  };
  const top = card.offsetTop + element.offsetTop;
  pan(
    shift(camera.x, card.offsetLeft, CARD_WIDTH, viewport.clientWidth),
    shift(camera.y, top, element.offsetHeight, viewport.clientHeight - LEGEND_HEIGHT),
    true,
  );
}

/** Calls `onTap` for a click on the background that was no drag. */
function followPointer(onTap) {
  const pointers = new Map();
  let travelled = 0;
  viewport.addEventListener("pointerdown", (event) => {
    if (event.button === 0) pointers.set(event.pointerId, event);
    travelled = 0;
  });
  viewport.addEventListener("pointermove", (event) => {
    const last = pointers.get(event.pointerId);
    if (!last) return;
    pointers.set(event.pointerId, event);
    const [dx, dy] = [event.clientX - last.clientX, event.clientY - last.clientY];
    travelled += Math.hypot(dx, dy);
    if (travelled < DRAG_THRESHOLD) return;
    viewport.setPointerCapture(event.pointerId); // which also keeps the click from a card
    viewport.classList.add("dragging");
    pan(dx / pointers.size, dy / pointers.size);
    const other = [...pointers.values()].find((each) => each !== event);
    const apart = (one) => Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY) + 1;
    if (other) zoom(apart(event) / apart(last));
  });
  for (const type of ["pointerup", "pointercancel"]) {
    addEventListener(type, (event) => {
      pointers.delete(event.pointerId);
      viewport.classList.remove("dragging");
    });
  }
  viewport.addEventListener("click", (event) => {
    if (travelled < DRAG_THRESHOLD && event.target === viewport) onTap();
  });
  viewport.addEventListener("wheel", (event) => {
    event.preventDefault();
    const { left, top } = viewport.getBoundingClientRect();
    const speed = event.ctrlKey ? 0.01 : 0.0015; // a pinch on a touchpad comes with ctrlKey
    zoom(Math.exp(-event.deltaY * speed), event.clientX - left, event.clientY - top);
    pan(-event.deltaX, 0);
  }, { passive: false });
}
