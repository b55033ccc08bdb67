import { OWN_TOOLS } from "../conversation/own-tools.ts";
import type { Tool } from "../session/feature.ts";
import { estimateTokens } from "../text/tokens.ts";
import { jsonSchemaOf } from "./tool-arguments.ts";

const BY_NEED: string[] = Object.values(OWN_TOOLS);
const TOOLS_WINDOW_SHARE = 0.1;

export interface Offer {
  guidance: string;
  tools: readonly Tool[];
}

/** The most needed tools that fit a tenth of `windowTokens`, with guidance that names no other. Zero leaves no tool. */
export function offerWithin({ guidance, tools }: Offer, windowTokens: number): Offer {
  let room = windowTokens * TOOLS_WINDOW_SHARE;
  const leftOut = tools
    .toSorted((a, b) => BY_NEED.indexOf(a.name) - BY_NEED.indexOf(b.name))
    .filter((tool) => {
      room -= estimateTokens(JSON.stringify([tool.name, tool.description, jsonSchemaOf(tool)]));
      return room < 0;
    });
  const sentences = guidance.split(/(?<=\.) /).filter((text) => !leftOut.some(({ name }) => text.includes(name)));
  return { guidance: sentences.join(" "), tools: tools.filter((tool) => !leftOut.includes(tool)) };
}
