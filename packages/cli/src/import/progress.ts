const BAR_CELLS = 24;

/** Draws a bar on a terminal, and nothing in a pipe. Call it with the share that is done; at 1 the bar is wiped. */
export function progressBar(label: string, stream: NodeJS.WriteStream = process.stderr): (share: number) => void {
  let shown = -1;
  return (share) => {
    const percent = Math.floor(Math.min(1, share) * 100);
    if (!stream.isTTY || percent === shown) return;
    shown = percent;
    const bar = "█".repeat((percent * BAR_CELLS) / 100).padEnd(BAR_CELLS, "░");
    stream.write(`\r\x1b[K${percent < 100 ? `${label.padEnd(9)} ${bar} ${percent}%` : ""}`);
  };
}
