// Ways to show what a session holds. It is untrusted, so none of them runs it or loads anything that it names.
import { countLines } from "@magic-context/core/display";
import Anser from "anser";
import MarkdownIt from "markdown-it";
import type { ComponentChildren, VNode } from "preact";
import { useMemo } from "preact/hooks";
import { usePlace } from "../place.ts";
import { button } from "./controls.tsx";

/** A shortened text has room for lines of this length. */
const LINE_CHARS = 200;
/** Opening a text for this little would not be worth the click. */
const SLACK = 1.5;
/** Codes that set a terminal's title or begin a link. The library for colours would leave them in the text. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: They are what is sought.
const WINDOW_CODES = /\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)/g;
const DIFF_LINES: Record<string, string> = { "+": "added", "-": "removed", "@": "heading" };

type OfText = { text: string };

/** HTML in the text is escaped, an image is only a link, and a link leads only to the web, in another tab. */
function createParser(): InstanceType<typeof MarkdownIt> {
  const parser = new MarkdownIt({ html: false, breaks: true }).disable("image");
  parser.validateLink = (url) => /^https?:\/\//i.test(url);
  parser.renderer.rules.link_open = (tokens, index, options, _, renderer) => {
    tokens[index]?.attrSet("target", "_blank");
    tokens[index]?.attrSet("title", String(tokens[index].attrGet("href")));
    return renderer.renderToken(tokens, index, options);
  };
  // A column's alignment would be an inline style, which the page's policy forbids.
  parser.renderer.rules.th_open = () => "<th>";
  parser.renderer.rules.td_open = () => "<td>";
  return parser;
}

let parser: ReturnType<typeof createParser> | undefined;

export function Markdown({ text }: OfText): VNode {
  parser ??= createParser();
  const html = useMemo(() => parser?.render(text) ?? "", [text]);
  return <div class="markdown" dangerouslySetInnerHTML={{ __html: html }} />;
}

function coloured({ content, fg, bg, decorations }: Anser.AnserJsonEntry): ComponentChildren {
  if (!fg && !bg && decorations.length === 0) return content;
  const looks = [fg && "ink", bg && "paper", ...decorations].filter(Boolean).map((look) => `ansi-${look}`);
  return (
    <span class={looks.join(" ")} style={{ "--ink": fg && `rgb(${fg})`, "--paper": bg && `rgb(${bg})` }}>
      {content}
    </span>
  );
}

/** A program's output, with its colour codes as colours. */
export function Terminal({ text }: OfText): VNode {
  const pieces = useMemo(
    () => Anser.ansiToJson(text.replace(WINDOW_CODES, ""), { remove_empty: true }).map(coloured),
    [text],
  );
  return <pre class="text">{pieces}</pre>;
}

export const Plain = ({ text }: OfText): VNode => <pre class="text">{text}</pre>;

export const Diff = ({ text }: OfText): VNode => (
  <pre class="text diff">
    {text.split("\n").map((line, index) => (
      <div key={index} class={DIFF_LINES[line.charAt(0)]} data-sign={line.charAt(0)}>
        {line.slice(1) || " "}
      </div>
    ))}
  </pre>
);

interface ShortenedProps extends OfText {
  /** Unique on the page, so that Back and reload find it as it was left. */
  name: string;
  lines: number;
  As(props: OfText): VNode;
  isWhole?: boolean;
  /** It shows its last lines, not its first. */
  keepsEnd?: boolean;
}

const headOf = (text: string, lines: number): string =>
  text
    .slice(0, lines * LINE_CHARS)
    .split("\n", lines)
    .join("\n");
const endOf = (text: string, lines: number): string =>
  text
    .slice(-lines * LINE_CHARS)
    .split("\n")
    .slice(-lines)
    .join("\n");

/** Some lines of a long text, and the rest on request. */
export function Shortened({ name, text, lines, As, isWhole = false, keepsEnd }: ShortenedProps): VNode {
  const [isOpen, setOpen] = usePlace(name, isWhole);
  const allLines = useMemo(() => countLines(text), [text]);
  if (allLines <= lines * SLACK && text.length <= lines * LINE_CHARS * SLACK) return <As text={text} />;
  const offer = allLines > lines ? `Show all ${allLines.toLocaleString("en")} lines` : "Show all";
  const toggle = button(isOpen ? "Show less" : offer, () => setOpen(!isOpen), "ghost small more");
  return (
    <>
      {keepsEnd && toggle}
      <As text={isOpen ? text : (keepsEnd ? endOf : headOf)(text, lines)} />
      {!keepsEnd && toggle}
    </>
  );
}
