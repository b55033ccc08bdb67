/** Our elements are all named `ctx-…`, or belong to the historian's protocol. */
const OUR_TAGS = /<(?=\/?(?:ctx-|transcript\b))/gi;

/** Escapes only what could open or close one of our elements. All other text stays verbatim. */
export const defuse = (text: string): string => text.replace(OUR_TAGS, "<\\");

export type Attributes = Record<string, string | number | undefined>;

/** `<ctx-name …>` around markup of ours. */
export function container(name: string, attributes: Attributes, markup: string): string {
  const written = Object.entries(attributes)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => ` ${key}=${JSON.stringify(defuse(String(value)))}`);
  const edge = markup.includes("\n") ? "\n" : "";
  return `<ctx-${name}${written.join("")}>${edge}${markup}${edge}</ctx-${name}>`;
}

/** `<ctx-name …>` around anyone's text. */
export const element = (name: string, attributes: Attributes, text: string): string =>
  container(name, attributes, defuse(text));

/** Models imitate the tags that they see. A tag inside backticks is a quotation, and stays. */
export function stripTagEchoes(text: string): string {
  if (!text.includes("§")) return text;
  return text.replace(
    /(```[\s\S]*?```|`[^`\n]*`)|^(?:[ \t]*§\d+§)+[ \t]*\n?|(?<![ \t])(?:(?:[ \t]*§\d+§){2,}|[ \t]*§\d+§$)/gm,
    "$1",
  );
}
