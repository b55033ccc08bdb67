/** A repository that exists only in memory, and the tool calls that an agent makes on it. */
import type { Call } from "../provider/script.ts";
import type { Random } from "./random.ts";
import { AREAS, capital, FIELDS, NOUNS, type Subject, VERBS } from "./words.ts";

export interface SourceFile {
  path: string;
  noun: string;
  lines: string[];
}

const INITIAL_FILES = 40;
const MAX_GREP_LINES = 80;

export class Repository {
  readonly files: SourceFile[] = [];
  #random: Random;
  #changed = new Set<string>();

  constructor(random: Random) {
    this.#random = random;
    for (let i = 0; i < INITIAL_FILES; i++) this.#addFile(4, 26);
  }

  subjectIn({ path, noun, lines }: SourceFile): Subject {
    const symbols = lines.flatMap((line) => /function (\w+)/.exec(line)?.[1] ?? []);
    return { path, noun, symbol: this.#random.pick(symbols) };
  }

  read({ path, lines }: SourceFile): Call {
    return { name: "read", args: { path }, output: lines.join("\n") };
  }

  readPart({ path, lines }: SourceFile): Call {
    const offset = this.#random.int(1, Math.ceil(lines.length / 2));
    const limit = this.#random.int(30, 90);
    const more = offset + limit <= lines.length ? `\n\n[Use offset=${offset + limit} to continue.]` : "";
    return {
      name: "read",
      args: { path, offset, limit },
      output: lines.slice(offset - 1, offset - 1 + limit).join("\n") + more,
    };
  }

  /** Replaces a few lines, which occur once in the file, inside one function. */
  edit(file: SourceFile): Call {
    const { path, noun, lines } = file;
    const text = lines.join("\n");
    const excerptAt = (start: number): string => lines.slice(start, start + 3).join("\n");
    const starts = lines.flatMap((line, index) => (line.startsWith("export async function") ? [index] : []));
    const start = this.#random.pick(
      starts.filter((at) => text.indexOf(excerptAt(at)) === text.lastIndexOf(excerptAt(at))),
    );
    const oldText = excerptAt(start);
    const replacement = [
      ...lines.slice(start, start + 2),
      ...this.#random.some(1, 4, () => this.#statement(noun)).flat(),
    ];
    lines.splice(start, 3, ...replacement);
    this.#changed.add(path);
    return {
      name: "edit",
      args: { path, oldText, newText: replacement.join("\n") },
      output: `Successfully replaced text in ${path}.`,
    };
  }

  write(): Call {
    const { path, lines } = this.#addFile(2, 6);
    const content = lines.join("\n");
    this.#changed.add(path);
    return { name: "write", args: { path, content }, output: `Successfully wrote ${content.length} bytes to ${path}` };
  }

  grep(word: string): Call {
    const hits = this.files.flatMap(({ path, lines }) =>
      lines.flatMap((line, index) => (line.includes(word) ? [`${path}:${index + 1}:${line}`] : [])),
    );
    return bash(`grep -rn "${word}" src | head -${MAX_GREP_LINES}`, hits.slice(0, MAX_GREP_LINES).join("\n"));
  }

  list({ path }: SourceFile): Call {
    const folder = path.slice(0, path.lastIndexOf("/"));
    const files = this.files.filter((file) => file.path.startsWith(folder));
    return bash(
      `wc -l ${folder}/*.ts`,
      files.map((file) => `${String(file.lines.length).padStart(6)} ${file.path}`).join("\n"),
    );
  }

  test(file: SourceFile, passes: boolean): Call {
    const random = this.#random;
    const spec = file.path.replace(/\.ts$/, ".test.ts");
    const title = (): string =>
      `${spec} > ${this.subjectIn(file).symbol} > keeps ${random.pick(FIELDS)} of each ${random.pick(NOUNS)}`;
    const passed = random.some(6, 30, () => ` ✓ ${title()} ${random.int(1, 90)}ms`);
    const command = `npx vitest run ${spec}`;
    if (passes)
      return bash(command, [...passed, "", `      Tests  ${passed.length} passed (${passed.length})`].join("\n"));
    const failure = [
      ` FAIL  ${title()}`,
      `AssertionError: expected ${random.int(0, 99)} to be ${random.int(100, 999)} // Object.is equality`,
      ...random.some(
        3,
        8,
        () =>
          `    at ${this.subjectIn(file).symbol} (${file.path}:${random.int(1, file.lines.length)}:${random.int(3, 40)})`,
      ),
      `      Tests  1 failed | ${passed.length} passed (${passed.length + 1})`,
      "Command exited with code 1",
    ];
    return { ...bash(command, [...passed, "", ...failure].join("\n")), isError: true };
  }

  logs(extraLine?: string): Call {
    const random = this.#random;
    const lines = random.some(20, 140, (index) => {
      const event = `${random.pick(NOUNS)}.${random.pick(VERBS)}`;
      return `[${1000 + index * 7}] ${random.pick(["INFO", "INFO", "DEBUG", "WARN"])} ${event} request=${random.hex(8)} took=${random.int(2, 900)}ms`;
    });
    if (extraLine) lines.splice(random.int(0, lines.length), 0, extraLine);
    return bash(`tail -n ${lines.length} logs/${random.pick(AREAS)}.log`, lines.join("\n"));
  }

  commit(message: string): Call {
    const output = `[main ${this.#random.hex(7)}] ${message}\n ${this.#changed.size} files changed, ${this.#random.int(5, 90)} insertions(+)`;
    this.#changed.clear();
    return bash(`git add -A && git commit -m "${message}"`, output);
  }

  #addFile(minFunctions: number, maxFunctions: number): SourceFile {
    const random = this.#random;
    const noun = random.pick(NOUNS);
    const stem = `src/${random.pick(AREAS)}/${random.pick(VERBS)}-${noun}`;
    const path = this.files.some((file) => file.path === `${stem}.ts`)
      ? `${stem}-${this.files.length}.ts`
      : `${stem}.ts`;
    const imports = [
      'import type { Context } from "../context.ts";',
      `import type { ${capital(noun)} } from "../model/${noun}.ts";`,
    ];
    const file = {
      path,
      noun,
      lines: [...imports, ...random.some(minFunctions, maxFunctions, () => this.#function(noun)).flat()],
    };
    this.files.push(file);
    return file;
  }

  #function(noun: string): string[] {
    const random = this.#random;
    const [verb, other, field] = [random.pick(VERBS), random.pick(NOUNS), random.pick(FIELDS)];
    const name = `${verb}${capital(other)}By${capital(field)}`;
    return [
      "",
      `/** Used to ${verb} the ${other} that belongs to a ${noun}, given its ${field}. */`,
      `export async function ${name}(${noun}: ${capital(noun)}, context: Context): Promise<${capital(noun)}> {`,
      `  const related = await context.store.${random.pick(VERBS)}("${other}", ${noun}.${field}, { limit: ${random.int(10, 999)} });`,
      `  context.metrics.count("${noun}.${verb}.${random.pick(FIELDS)}", related.length);`,
      ...random.some(2, 6, () => this.#statement(noun)).flat(),
      `  return { ...${noun}, ${field}: related.at(-1)?.${field} ?? ${noun}.${field} };`,
      "}",
    ];
  }

  /** Its first line is whole in itself, so that an edit may replace that line alone. */
  #statement(noun: string): string[] {
    const random = this.#random;
    const [verb, other, field, limit] = [
      random.pick(VERBS),
      random.pick(NOUNS),
      random.pick(FIELDS),
      random.int(2, 5000),
    ];
    return random.pick([
      [`  if (${noun}.${field} > ${limit}) throw new RangeError("cannot ${verb} ${other}: ${field} is too large");`],
      [`  await context.queue.send("${other}.${verb}", { id: ${noun}.id, delayMs: ${limit} });`],
      [`  ${noun}.${field} ??= await context.cache.get(\`${other}:\${${noun}.id}\`, { ttlSeconds: ${limit} });`],
      [
        `  // A ${other} without ${field} comes from import batch ${limit}.`,
        `  for (const item of related.filter((item) => !item.${field})) {`,
        `    await context.store.${verb}("${other}", item.id, { ${field}: ${noun}.${field} });`,
        "  }",
      ],
    ]);
  }
}

const bash = (command: string, output: string): Call => ({
  name: "bash",
  args: { command },
  output: output || "(no output)",
});
