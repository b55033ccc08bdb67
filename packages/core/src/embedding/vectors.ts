/** A vector as it is stored: a byte for each dimension, and its signs alone for a first, rough pass. */
export function quantise(values: readonly number[]): { vector: Uint8Array; signs: Uint8Array } {
  const scale = 127 / (Math.max(...values.map(Math.abs)) || 1);
  const signs = new Uint8Array(Math.ceil(values.length / 8));
  for (const [index, value] of values.entries())
    if (value > 0) signs[index >> 3] = (signs[index >> 3] as number) | (1 << (index & 7));
  return { signs, vector: new Uint8Array(Int8Array.from(values, (value) => Math.round(value * scale)).buffer) };
}

function dot(a: Float32Array, b: Float32Array): number {
  let sum = 0;
  for (let index = 0; index < a.length; index++) sum += (a[index] as number) * (b[index] as number);
  return sum;
}

function addTo(target: Float32Array, other: Float32Array, times: number): Float32Array {
  for (let index = 0; index < target.length; index++) {
    target[index] = (target[index] as number) + times * (other[index] as number);
  }
  return target;
}

const lengthOf = (vector: Float32Array): number => Math.sqrt(dot(vector, vector)) || 1;

/**
 * The cosine of each stored vector with the query, as seen from their mean. All of a project's texts are alike in its
 * name and its jargon, and from there only what sets one apart counts.
 */
export function cosines(query: readonly number[], stored: readonly Uint8Array[]): number[] {
  const vectors = stored.map((bytes) => new Float32Array(new Int8Array(bytes.buffer, bytes.byteOffset, bytes.length)));
  const mean = new Float32Array(query.length);
  for (const vector of vectors) addTo(mean, vector, 1 / lengthOf(vector) / vectors.length);
  const centred = (vector: Float32Array): Float32Array => addTo(vector, mean, -lengthOf(vector));
  const asked = centred(Float32Array.from(query));
  const askedLength = lengthOf(asked);
  return vectors.map(centred).map((vector) => dot(asked, vector) / lengthOf(vector) / askedLength);
}

/** The function scores many vectors' signs, laid end to end, with one look-up for each byte. It returns their number. */
export function signScorer(query: readonly number[]): (signs: Uint8Array, scores: Float32Array) => number {
  const width = Math.ceil(query.length / 8);
  const table = Float32Array.from({ length: width * 256 }, (_, cell) => {
    let sum = 0;
    for (let bit = 0; bit < 8; bit++) if (cell & (1 << bit)) sum += query[(cell >> 8) * 8 + bit] ?? 0;
    return sum;
  });
  return (signs, scores) => scoreSigns(table, signs, scores);
}

/** The hottest loop of a search. It reads four bytes at once, and adds their scores up in pairs. */
function scoreSigns(table: Float32Array, signs: Uint8Array, scores: Float32Array): number {
  const words = new DataView(signs.buffer, signs.byteOffset, signs.length);
  const width = table.length >> 8;
  const rows = signs.length / width;
  for (let row = 0, at = 0; row < rows; row++) {
    let sum = 0;
    let cell = 0;
    for (; cell + 1024 <= table.length; cell += 1024, at += 4) {
      const word = words.getInt32(at, true);
      const low = (table[cell | (word & 255)] as number) + (table[cell | 256 | ((word >> 8) & 255)] as number);
      const high = (table[cell | 512 | ((word >> 16) & 255)] as number) + (table[cell | 768 | (word >>> 24)] as number);
      sum += low + high;
    }
    for (; cell < table.length; cell += 256) sum += table[cell | (signs[at++] as number)] as number;
    scores[row] = sum;
  }
  return rows;
}
