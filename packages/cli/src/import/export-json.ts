import { findNodeAtLocation, getNodeValue, type Node, type ParseError, parseTree } from "jsonc-parser";

interface Exported {
  info?: unknown;
  messages?: unknown;
  /** The line at which it stops being JSON. */
  brokenLine?: number;
}

/** An export that went through a pipe may be cut short. It then keeps the messages before the one that broke off. */
export function parseExport(text: string): Exported {
  try {
    const { info, messages } = JSON.parse(text);
    return { info, messages };
  } catch {
    return parseUpToFault(text);
  }
}

function parseUpToFault(text: string): Exported {
  const errors: ParseError[] = [];
  const root = parseTree(text, errors, { allowTrailingComma: true });
  const brokenAt = errors[0]?.offset ?? Infinity;
  // The parser closes what is open at the fault, so a node that reaches it is not whole.
  const isWhole = ({ offset, length }: Node): boolean => offset + length < brokenAt;
  const info = root && findNodeAtLocation(root, ["info"]);
  const messages = root && findNodeAtLocation(root, ["messages"]);
  return {
    info: info && isWhole(info) ? getNodeValue(info) : undefined,
    messages: messages?.children?.filter(isWhole).map(getNodeValue),
    brokenLine: errors.length > 0 ? text.slice(0, brokenAt).split("\n").length : undefined,
  };
}
