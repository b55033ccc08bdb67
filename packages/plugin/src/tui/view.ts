// Draws with the host's OpenTUI, and knows nothing of how a plugin registers.

import {
  createElement,
  type Element,
  insert,
  setProp,
  useTerminalDimensions,
} from "opentui:runtime-module:%40opentui%2Fsolid";
import { createEffect, createSignal, onCleanup } from "opentui:runtime-module:solid-js";
import type { Status, StatusReader } from "@magic-context/core";
import {
  dialogLines,
  type Line,
  muted,
  openStatusReader,
  type Span,
  StatusFeed,
  sidebarBody,
  sidebarHeader,
  spread,
  TITLE,
  type Tone,
} from "@magic-context/core";
import { OPENCODE_TOOLS } from "../host-tools.ts";

/** The title, the padding and a margin below. */
const DIALOG_FRAME_ROWS = 5;

/** What the views need of a version of OpenCode. They follow the signals that these functions read. */
export interface Terminal {
  directory(): string;
  colorOf(tone: Tone): unknown;
  isCollapsed(): boolean;
  toggle(): void;
  /** Calls `listener` whenever a status may have changed. Returns how to stop. */
  subscribe(listener: () => void): () => void;
}

function element(tag: Parameters<typeof createElement>[0], props: object, ...children: unknown[]): Element {
  const node = createElement(tag);
  for (const [name, value] of Object.entries(props)) setProp(node, name, value);
  for (const child of children) insert(node, child, null);
  return node;
}

/** A box whose content is drawn for the width that the layout gives it. */
function fitted(draw: (width: () => number) => unknown[], onHeight?: (rows: number) => void): Element {
  const [width, setWidth] = createSignal(0);
  // The layout that calls this must end before anything is redrawn.
  const onSizeChange = (): void =>
    queueMicrotask(() => {
      setWidth(box.width);
      onHeight?.(box.height);
    });
  const box = element("box", { width: "100%", flexShrink: 0, onSizeChange }, ...draw(width));
  return box;
}

export class Views {
  #terminal: Terminal;
  #reader: StatusReader | undefined;

  constructor(terminal: Terminal) {
    this.#terminal = terminal;
  }

  sidebar(sessionId: () => string): Element {
    const { isCollapsed, toggle, subscribe } = this.#terminal;
    const [status, setStatus] = createSignal<Status | undefined>(undefined);
    const [note, setNote] = createSignal("");
    createEffect(() => {
      const id = sessionId();
      setStatus(undefined);
      const feed = new StatusFeed({
        read: async () => (await this.#load()).status(id),
        show: (next) => {
          setStatus(next);
          setNote(this.#reader?.settings.enabled ? "No request yet" : "Turned off in the settings");
        },
        onError: (error) => {
          this.#reader?.log.error("reading the sidebar's status failed", error);
          setNote("Run magic-context doctor");
        },
      });
      onCleanup(subscribe(() => feed.touch()));
      onCleanup(() => feed.close());
      feed.touch();
    });
    const body = (shown: Status | undefined, width: number): Line[] =>
      shown ? sidebarBody(shown, width, isCollapsed()) : [[muted(note())]];
    const style = { wrapMode: "none", selectable: false };
    return fitted((width) => [
      element("box", { onMouseDown: toggle }, () => this.#text(sidebarHeader(status(), width(), isCollapsed()), style)),
      element("box", {}, () => this.#text(body(status(), width()), style)),
    ]);
  }

  /** What to put in the host's dialog. Undefined if this machine's store has nothing to show. */
  async dialog(sessionId: string): Promise<(() => Element) | undefined> {
    const status = (await this.#load()).status(sessionId);
    if (!status) return undefined;
    return () => {
      const size = useTerminalDimensions();
      const title = fitted((width) => [
        () => this.#text([spread([{ text: TITLE, bold: true }], [muted("esc")], width())]),
      ]);
      const [rows, setRows] = createSignal(1);
      const body = fitted((width) => [() => this.#text(dialogLines(status, width(), Date.now()))], setRows);
      const scroller = element("scrollbox", { focused: true }, body);
      // The host starts a dialog a quarter of the way down.
      const room = (): number => Math.max(1, Math.floor(size().height * 0.75) - DIALOG_FRAME_ROWS);
      createEffect(() => setProp(scroller, "height", Math.min(rows(), room())));
      return element("box", { paddingLeft: 2, paddingRight: 2, paddingBottom: 1, gap: 1 }, title, scroller);
    };
  }

  async #load(): Promise<StatusReader> {
    this.#reader ??= await openStatusReader("opencode", OPENCODE_TOOLS, this.#terminal.directory());
    return this.#reader;
  }

  #text(lines: readonly Line[], props: object = {}): Element {
    const span = ({ text, tone = "text", color, bold }: Span): Element =>
      element("span", { style: { fg: color ?? this.#terminal.colorOf(tone), bold } }, text);
    const spans = lines.flatMap((line, index) => (index > 0 ? [{ text: "\n" }, ...line] : line));
    return element("text", props, ...spans.map(span));
  }
}
