import { styleText } from "node:util";
import { formatTokens } from "@magic-context/core/display";

const BAR_COLUMNS = 24;
const PLAIN_LINES_PER_RUN = 4;

/** A line for each run: redrawn in place on a terminal, and printed a few times elsewhere. */
export class Progress {
  #lines = new Map<string, string>();
  #turns: number;

  constructor(labels: readonly string[], turns: number) {
    this.#turns = turns;
    for (const label of labels) this.#lines.set(label, `${label.padEnd(8)} starting the host`);
    this.#draw();
  }

  update(label: string, turnsDone: number, promptTokens: number): void {
    const share = (turns: number, whole: number): number => Math.floor((turns * whole) / this.#turns);
    const filled = share(turnsDone, BAR_COLUMNS);
    const bar = styleText("cyan", "━".repeat(filled)) + styleText("gray", "·".repeat(BAR_COLUMNS - filled));
    const turn = `${turnsDone}/${this.#turns}`.padStart(7);
    const line = `${label.padEnd(8)} ${bar} turn ${turn}, prompt ${formatTokens(promptTokens)}`;
    this.#lines.set(label, line);
    if (this.#redraws) process.stdout.moveCursor(0, -this.#lines.size);
    else if (share(turnsDone, PLAIN_LINES_PER_RUN) > share(turnsDone - 1, PLAIN_LINES_PER_RUN)) console.log(line);
    this.#draw();
  }

  /** A line that wraps cannot be drawn over. */
  get #redraws(): boolean {
    return process.stdout.isTTY && process.stdout.columns > BAR_COLUMNS + 40;
  }

  #draw(): void {
    if (!this.#redraws) return;
    process.stdout.clearScreenDown();
    console.log([...this.#lines.values()].join("\n"));
  }
}
