// Thousands of spectra as lines. A canvas would take many seconds to stroke them all, so they are
// written straight into pixels: in each column, the run from where a line enters to where it leaves.

const STEPS = 65535;
// Up to this many, the lines are drawn at twice the size and scaled down, which smooths them.
const SMOOTH_SCANS = 600;

/** `valueAt(scan, point)`, and `picture(order, colours, x, y, box)`, which gives a canvas. */
export function spectraLines({ axis, ranges }, steps) {
  const points = axis.length;
  const valueAt = (scan, point) => {
    const [low, high] = ranges[scan];
    return low + (steps[scan * points + point] / STEPS) * (high - low);
  };

  function picture(order, colours, x, y, box) {
    const scale = order.length <= SMOOTH_SCANS ? 2 : 1;
    const [width, height] = [box.width, box.height].map((each) => Math.ceil(each * scale));
    const image = new ImageData(width, height);
    const pixels = new Uint32Array(image.data.buffer);
    const columns = Int32Array.from(axis, (each) =>
      Math.min(Math.max(Math.round(x(each) * scale), 0), width - 1),
    );
    for (const scan of order) {
      const [red, green, blue] = colours[scan];
      const paint = (255 << 24) | (blue << 16) | (green << 8) | red;
      const [bottom, top] = ranges[scan].map((each) => y(each) * scale);
      const values = steps.subarray(scan * points, (scan + 1) * points);
      trace(
        pixels,
        width,
        height,
        columns,
        values,
        bottom,
        (top - bottom) / STEPS,
        paint,
        scale - 1,
      );
    }
    const canvas = new OffscreenCanvas(width, height);
    canvas.getContext("2d").putImageData(image, 0, 0);
    return canvas;
  }
  return { valueAt, picture };
}

function trace(pixels, width, height, columns, values, offset, factor, paint, thicker) {
  const direction = columns[0] <= columns.at(-1) ? 1 : -1;
  let row = offset + values[0] * factor;
  for (let point = 1; point < values.length; point++) {
    const crossed = Math.max(Math.abs(columns[point] - columns[point - 1]), 1);
    const rise = (offset + values[point] * factor - row) / crossed;
    for (let step = 0, column = columns[point - 1]; step < crossed; step++, column += direction) {
      const next = row + rise;
      const first = Math.max(rise < 0 ? next : row, 0) | 0;
      const last = Math.floor(Math.min((rise < 0 ? row : next) + thicker, height - 1));
      for (let at = first; at <= last; at++) pixels[at * width + column] = paint;
      row = next;
    }
  }
}
