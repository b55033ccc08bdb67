import { createHash } from "node:crypto";

/** Random choices that a seed repeats on every runtime. */
export class Random {
  #seed: number;
  #draws = 0;

  constructor(seed: number) {
    this.#seed = seed;
  }

  hex(length: number): string {
    return createHash("sha1")
      .update(`${this.#seed}/${this.#draws++}`)
      .digest("hex")
      .slice(0, length);
  }

  /** Both ends included. */
  int(min: number, max: number): number {
    return min + (Number.parseInt(this.hex(12), 16) % (max - min + 1));
  }

  chance(probability: number): boolean {
    return this.int(0, 999) < probability * 1000;
  }

  pick<T>(items: readonly T[]): T {
    return items[this.int(0, items.length - 1)] as T;
  }

  /** Between `min` and `max` things. */
  some<T>(min: number, max: number, make: (index: number) => T): T[] {
    return Array.from({ length: this.int(min, max) }, (_, index) => make(index));
  }
}
