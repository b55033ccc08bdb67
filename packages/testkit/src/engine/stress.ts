import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { openDatabase, readMessage, readPath, readSession } from "@magic-context/core/store";
import { Random } from "../sessions/random.ts";

export interface StressResult {
  kills: number;
  /** Entries that a process was told had been stored, and those of them that are not there. */
  acknowledged: number;
  lost: number;
  failures: string[];
  integrity: string | undefined;
}

/** Several processes create and write one store together, while being killed at random. */
export async function stressStore(options: { processes: number; ms: number; seed: number }): Promise<StressResult> {
  const home = mkdtempSync(join(tmpdir(), "stress-"));
  const random = new Random(options.seed);
  const deadline = Date.now() + options.ms;
  const acknowledged = new Map<string, number>();
  const failures = new Set<string>();
  let kills = 0;

  async function keepOneRunning(slot: number): Promise<void> {
    for (let life = 0; Date.now() < deadline; life++) {
      const args = [join(import.meta.dirname, "stress-writer.ts"), home, `writer${slot}x${life}`];
      const child = spawn(process.execPath, args, { stdio: ["ignore", "pipe", "inherit"] });
      const closed = once(child, "close");
      const lines = createInterface(child.stdout).on("line", (line) => {
        const report: { id: string; entries: number; failures: string[] } = JSON.parse(line);
        acknowledged.set(report.id, report.entries);
        for (const failure of report.failures) failures.add(failure);
      });
      // Most are killed at work, and some while they start.
      if (life === 0 || random.chance(0.8)) await Promise.race([once(lines, "line"), closed]);
      await sleep(random.int(0, 1500));
      if (child.kill("SIGKILL")) kills++;
      else failures.add("a writer ended by itself");
      await closed;
    }
  }
  await Promise.all(Array.from({ length: options.processes }, (_, slot) => keepOneRunning(slot)));

  const db = openDatabase(join(home, "context.db"));
  const result = { kills, acknowledged: 0, lost: 0, failures: [...failures] };
  for (const [id, count] of acknowledged) {
    const stored = readPath(db, id, readSession(db, id)?.headId ?? "").filter((row) => readMessage(db, row.id));
    result.acknowledged += count;
    result.lost += Math.max(0, count - stored.length);
  }
  const integrity = db.get<{ integrity_check: string }>("PRAGMA integrity_check")?.integrity_check;
  db.close();
  rmSync(home, { recursive: true });
  return { ...result, integrity };
}
