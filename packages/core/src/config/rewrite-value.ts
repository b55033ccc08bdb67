// Gives a value in a JSONC text a new content. The library would write it afresh, without the comments inside it.
import { isDeepStrictEqual } from "node:util";
import { createScanner, getNodeValue, type Node } from "jsonc-parser";
import { isRecord } from "./jsonc.ts";

/** An item of a list or a property of a map, with the white space and comments that belong to it. */
interface Member {
  node: Node;
  lead: string;
  beforeComma: string;
  hasComma: boolean;
  /** The rest of its line. */
  trail: string;
}

type Wanted = { key?: string; value: unknown };

const endOf = ({ offset, length }: Node): number => offset + length;
export const textOf = (text: string, node: Node): string => text.slice(node.offset, endOf(node));
const keyOf = ({ type, children }: Node): string | undefined =>
  type === "property" ? children?.[0]?.value : undefined;
const valueNodeOf = (node: Node): Node => (node.type === "property" ? (node.children?.[1] as Node) : node);
const plainValueOf = (node: Node): unknown => JSON.parse(JSON.stringify(getNodeValue(valueNodeOf(node))));

export const eolOf = (text: string): string => (text.includes("\r\n") ? "\r\n" : "\n");

function* tokensOf(piece: string): Generator<{ token: string; start: number; end: number }> {
  const scanner = createScanner(piece, false);
  while (scanner.getPosition() < piece.length) {
    scanner.scan();
    const [start, end] = [scanner.getTokenOffset(), scanner.getPosition()];
    yield { token: piece.slice(start, end), start, end };
  }
}

export const commentsIn = (piece: string): string[] =>
  [...tokensOf(piece)].map(({ token }) => token).filter((token) => token.startsWith("/"));

/** What is on the line of the member before a gap, and what is left for the member after it. */
function splitAtLineEnd(gap: string): [string, string] {
  const end = tokensOf(gap).find(({ token }) => /^[\r\n]/.test(token))?.end ?? 0;
  return [gap.slice(0, end), gap.slice(end)];
}

function takeApart(text: string, container: Node): { head: string; members: Member[]; tail: string } {
  const children = container.children ?? [];
  const gapBefore = (index: number, from: number): string =>
    text.slice(from, children[index]?.offset ?? endOf(container) - 1);
  let [head, lead] = splitAtLineEnd(gapBefore(0, container.offset + 1));
  const members = children.map((node, index) => {
    const gap = gapBefore(index + 1, endOf(node));
    const comma = tokensOf(gap).find(({ token }) => token === ",");
    const [trail, nextLead] = splitAtLineEnd(gap.slice(comma?.end));
    const member = { node, lead, beforeComma: gap.slice(0, comma?.start ?? 0), hasComma: comma !== undefined, trail };
    lead = nextLead;
    return member;
  });
  return { head, members, tail: lead };
}

/** The member that each wanted one continues: that with its key or its value, or else a spare one in its place. */
function pair(members: readonly Member[], wanted: readonly Wanted[]): (Member | undefined)[] {
  const spare = new Set(members);
  const take = (member: Member | undefined): Member | undefined =>
    member && spare.delete(member) ? member : undefined;
  const isSame = ({ node }: Member, { key, value }: Wanted): boolean =>
    key === undefined ? isDeepStrictEqual(plainValueOf(node), value) : key === keyOf(node);
  const same = wanted.map((own) => take([...spare].findLast((member) => isSame(member, own))));
  return same.map((member, index) => member ?? take(members[index]));
}

const indentAt = (text: string, offset: number): string =>
  /^[ \t]*/.exec(text.slice(text.lastIndexOf("\n", offset) + 1))?.[0] ?? "";

function rewriteMember(text: string, node: Node, { key, value }: Wanted): string {
  const valueNode = valueNodeOf(node);
  const name = key === undefined ? "" : JSON.stringify(key);
  const colon = key === undefined ? "" : text.slice(endOf(node.children?.[0] as Node), valueNode.offset);
  return name + colon + rewriteValue(text, valueNode, value);
}

function rewriteMembers(text: string, container: Node, wanted: readonly Wanted[]): string {
  const { head, members, tail } = takeApart(text, container);
  const paired = pair(members, wanted);
  const last = members.at(-1);
  const eol = eolOf(text);
  const indent = last ? indentAt(text, last.node.offset) : `${indentAt(text, container.offset)}  `;

  const kept = wanted.map((own, index) => {
    const comma = index < wanted.length - 1 || last?.hasComma ? "," : "";
    const member = paired[index];
    if (member) return member.lead + rewriteMember(text, member.node, own) + member.beforeComma + comma + member.trail;
    const name = own.key === undefined ? "" : `${JSON.stringify(own.key)}: `;
    const added = name + JSON.stringify(own.value) + comma;
    return head ? indent + added + eol : ` ${added}`;
  });
  const orphans = members
    .filter((member) => !paired.includes(member))
    .map(({ lead, node, beforeComma, trail }) => lead + textOf(text, node) + beforeComma + trail)
    .flatMap(commentsIn)
    .map((comment) => indent + comment + eol);
  const brackets = textOf(text, container);
  return [brackets[0], head, ...kept, ...orphans, tail, brackets.at(-1)].join("");
}

/** The text to stand in a node's place. A comment moves with its item, and stays behind if the item is removed. */
export function rewriteValue(text: string, node: Node, value: unknown): string {
  if (isDeepStrictEqual(plainValueOf(node), value)) return textOf(text, node);
  if (node.type === "array" && Array.isArray(value)) {
    const items = value.map((item) => ({ value: item }));
    return rewriteMembers(text, node, items);
  }
  if (node.type === "object" && isRecord(value)) {
    const properties = Object.entries(value).map(([key, own]) => ({ key, value: own }));
    return rewriteMembers(text, node, properties);
  }
  const newLine = `${eolOf(text)}${indentAt(text, node.offset)}  `;
  return [...commentsIn(textOf(text, node)), JSON.stringify(value)].join(newLine);
}
