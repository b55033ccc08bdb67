/** A model request as text for a reader. */
import { type Block, blocksOf, imagesOf, type ModelRequest, ofType } from "../provider/request.ts";
import type { Step } from "../provider/script.ts";

export interface RequestText {
  tools: string;
  /** One for each block of the system prompt and the messages, in order. */
  sections: string[];
}

/** Under the 30,000 characters at which some agents' shells cut a command's output. */
const PAGE_CHARACTERS = 25_000;

const section = (heading: string, text: string): string => `━━ ${heading}\n${text}`;

export function textOfRequest(request: ModelRequest): RequestText {
  const toolsByCallId = new Map(ofType(blocksOf(request), "call").map(({ id, name }) => [id, name]));
  const messages = [{ role: "system", blocks: request.system }, ...request.messages];
  const tools = request.tools.map(({ name, description, parameters }) =>
    section(`tool ${name}`, `${description}\nArguments: ${JSON.stringify(parameters)}`),
  );
  return {
    tools: tools.join("\n"),
    sections: messages.flatMap(({ role, blocks }) => blocks.map((block) => sectionOf(block, role, toolsByCallId))),
  };
}

function sectionOf(block: Block, role: string, toolsByCallId?: ReadonlyMap<string, string>): string {
  switch (block.type) {
    case "text":
      return section(role, block.text);
    case "thinking":
      return section("thinking", block.text);
    case "image":
      return section(role, "[image]");
    case "call":
      return section(`call of ${block.name}`, JSON.stringify(block.args));
    case "result": {
      const heading = `${block.isError ? "error" : "result"} of ${toolsByCallId?.get(block.id)}`;
      return section(heading, block.text + "\n[image]".repeat(imagesOf(block).length));
    }
  }
}

/** The sections that a reply adds to the next request, if nothing alters it. */
export function sectionsOfReply({ text, calls = [] }: Step): string[] {
  const blocks: Block[] = calls.map(({ name, args }) => ({ type: "call", id: "", name, args }));
  if (text) blocks.unshift({ type: "text", text });
  return blocks.map((block) => sectionOf(block, "assistant"));
}

/** The sections that follow `earlier`. Undefined unless `later` begins with all of it. */
export function sectionsAfter(earlier: readonly string[], later: readonly string[]): string[] | undefined {
  return earlier.every((section, index) => section === later[index]) ? later.slice(earlier.length) : undefined;
}

/** Splits at the ends of lines, where there are any. */
export function pagesOf(text: string): string[] {
  const pages: string[] = [];
  let rest = text;
  while (rest.length > PAGE_CHARACTERS) {
    const end = rest.lastIndexOf("\n", PAGE_CHARACTERS) + 1 || PAGE_CHARACTERS;
    pages.push(rest.slice(0, end));
    rest = rest.slice(end);
  }
  return [...pages, rest];
}
