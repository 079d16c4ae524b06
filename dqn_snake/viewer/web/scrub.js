// Pointing along the slider in a way that leaves a thumb free to scroll.

const SIDEWAYS = 12; // pixels that a finger must travel before it counts as dragging

// Call `point` at a click or tap, and during a drag. The element needs `touch-action: pan-y`.
export function scrub(element, point) {
  let [down, dragging] = [null, false];
  element.addEventListener("click", point);
  element.addEventListener("pointerdown", (event) => {
    // A second finger makes it a pinch.
    [down, dragging] = [event.isPrimary && event, event.pointerType === "mouse"];
    element.setPointerCapture(event.pointerId);
  });
  element.addEventListener("pointermove", (event) => {
    if (down && element.hasPointerCapture(event.pointerId)) {
      const [across, along] = [event.clientX - down.clientX, event.clientY - down.clientY];
      dragging ||= Math.abs(across) > Math.max(SIDEWAYS, Math.abs(along));
      if (dragging) {
        point(event);
      }
    }
  });
}
