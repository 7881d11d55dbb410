// The service's picture of a walk: cells of 44 by 64, first the mean frame and then each frame.

export const WIDTH = 44;
export const HEIGHT = 64;
// Above the noise that some browsers add to a canvas's pixels, against fingerprinting.
const LIT = 16;

export class Sheet {
  #canvas;

  /** `picture` is a PNG, as a blob or a data URL. */
  static async read(picture) {
    const bytes = (url) => Uint8Array.from(atob(url.split(",")[1]), (c) => c.charCodeAt(0));
    const blob = picture instanceof Blob ? picture : new Blob([bytes(picture)]);
    return new Sheet(await createImageBitmap(blob));
  }

  constructor(bitmap) {
    this.#canvas = new OffscreenCanvas(bitmap.width, bitmap.height);
    const context = this.#canvas.getContext("2d", { willReadFrequently: true });
    context.drawImage(bitmap, 0, 0);
    const isLit = (cell) =>
      context
        .getImageData(...this.#box(cell))
        .data.some((value, at) => at % 4 === 0 && value > LIT);
    // Black cells fill up the last row, and no frame that is used is blank.
    let last = (bitmap.width / WIDTH) * (bitmap.height / HEIGHT) - 1;
    while (last > 1 && !isLit(last)) last--;
    this.frames = last;
    bitmap.close();
  }

  drawMean(context) {
    this.#draw(context, 0);
  }

  /** A walk that has ended starts again. */
  drawFrame(context, frame) {
    this.#draw(context, 1 + (frame % this.frames));
  }

  #draw(context, cell) {
    context.drawImage(this.#canvas, ...this.#box(cell), 0, 0, WIDTH, HEIGHT);
  }

  #box(cell) {
    const columns = this.#canvas.width / WIDTH;
    return [(cell % columns) * WIDTH, Math.floor(cell / columns) * HEIGHT, WIDTH, HEIGHT];
  }
}
