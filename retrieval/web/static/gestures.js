// What a mouse, a pen or fingers do on a page: click, drag a box, move and zoom.

const CLICK_PIXELS = 5; // a press that moves less is a click
const WHEEL_ZOOM = 0.002;

/** The box between two points of a page, in whole pixels and within the page. */
function boxBetween(from, to, { width, height }) {
  const [[left, right], [top, bottom]] = [width, height].map((whole, axis) =>
    [from[axis], to[axis]]
      .map((value) => Math.round(Math.min(Math.max(value, 0), whole)))
      .sort((a, b) => a - b),
  );
  return [left, top, right - left, bottom - top];
}

/** `boxing()` says whether a plain drag draws a box. Any other drag moves the page. */
export function watchGestures(camera, { boxing, onHover, onClick, onDrag, onBox }) {
  const { canvas } = camera;
  const pointers = new Map();
  let press = null;

  const apart = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
  const dragged = (event) => boxBetween(press.point, camera.pointAt(event), camera.page);

  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, event);
    const box = boxing() && event.button === 0 && !event.shiftKey;
    press = pointers.size > 1 ? { moved: true } : { event, box, point: camera.pointAt(event) };
    onDrag(null);
  });
  canvas.addEventListener("pointermove", (event) => {
    const last = pointers.get(event.pointerId);
    if (!last) return onHover(camera.pointAt(event));
    press.moved ||= apart(event, press.event) > CLICK_PIXELS;
    if (!press.moved) return;
    pointers.set(event.pointerId, event);
    const other = [...pointers.values()].find((one) => one !== event);
    if (other) camera.zoom(apart(event, other) / (apart(last, other) || 1), camera.pointAt(other));
    else if (press.box) onDrag(dragged(event));
    else camera.pan(last.clientX - event.clientX, last.clientY - event.clientY);
  });
  for (const type of ["pointerup", "pointercancel"]) {
    canvas.addEventListener(type, (event) => {
      if (!pointers.delete(event.pointerId)) return;
      onDrag(null);
      if (type === "pointercancel") return;
      if (!press.moved && event.button === 0) onClick(camera.pointAt(event), event);
      else if (press.box && Math.min(...dragged(event).slice(2)) > 1) onBox(dragged(event));
    });
  }
  canvas.addEventListener("pointerleave", () => onHover(null));
  canvas.addEventListener("contextmenu", (event) => event.preventDefault());
  canvas.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 4 : 1); // a pinch
      if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) camera.pan(event.deltaX, 0);
      else camera.zoom(Math.exp(-WHEEL_ZOOM * pixels), camera.pointAt(event));
    },
    { passive: false },
  );
}
