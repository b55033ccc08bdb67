import type { Entry } from "../conversation/entry.ts";
import { does, type Exchange } from "./actions.ts";
import { endingOf } from "./verdict.ts";

/** The result of a call to a subagent, unless it only says that the subagent has started. */
export const reportIn = (exchange: Exchange): Entry | undefined =>
  does(exchange, "subagent") && endingOf(exchange).verdict !== "left running" ? exchange.result : undefined;

/** A report without what the host has put around it. */
export const textOfReport = ({ message, hostTools }: Entry): string =>
  hostTools.closingOf?.(message.text, false).output || message.text;
