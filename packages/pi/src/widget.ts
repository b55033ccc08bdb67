import type { ExtensionContext, Theme } from "@earendil-works/pi-coding-agent";
import type { Span, Status } from "@magic-context/core";
import {
  currentStatus,
  formatTokens,
  readPreference,
  StatusFeed,
  savePreference,
  stripLines,
} from "@magic-context/core";
import type { Conversation } from "./conversation.ts";

const KEY = "magic-context";
const VIEW_PREFERENCE = "pi widget";
const NEXT_VIEW = { full: "collapsed", collapsed: "line", line: "full" } as const;
type View = keyof typeof NEXT_VIEW;

/** A widget under the editor, or else a status line: RPC clients draw no widgets of this kind. */
function draw({ ui }: ExtensionContext, status: Status | undefined, view: View): void {
  let isDrawn = false;
  if (!status || view === "line") ui.setWidget(KEY, undefined);
  else {
    ui.setWidget(
      KEY,
      () => {
        isDrawn = true;
        let drawn: { width: number; lines: string[] } | undefined;
        const linesAt = (width: number): string[] =>
          stripLines(status, width, view === "collapsed").map((line) =>
            line.map((span) => paint(span, ui.theme)).join(""),
          );
        return {
          // Pi renders at every key and every piece of a reply.
          render(width) {
            if (drawn?.width !== width) drawn = { width, lines: linesAt(width) };
            return drawn.lines;
          },
          invalidate() {
            drawn = undefined;
          },
        };
      },
      { placement: "belowEditor" },
    );
  }
  const line = status && `ctx ${formatTokens(status.promptTokens)}/${formatTokens(status.limits.thresholdTokens)}`;
  ui.setStatus(KEY, isDrawn ? undefined : line);
}

/** Keeps the session's status on screen until it closes. */
export function showStatus({ pi, ctx, engine, info }: Conversation): StatusFeed {
  const { log } = engine;
  const view = (): View => readPreference<View>(engine, VIEW_PREFERENCE) ?? "full";
  const feed = new StatusFeed({
    read: () => currentStatus(engine, info.id),
    show: (status) => draw(ctx, status, view()),
    onError: (error) => log.error("showing the status failed", error),
  });
  if (!ctx.hasUI) feed.close();
  pi.on("session_shutdown", () => feed.close());
  const touch = (): void => feed.touch();
  pi.on("message_start", touch);
  pi.on("message_end", touch);
  pi.on("agent_end", touch);
  pi.on("session_tree", touch);
  pi.on("session_compact", touch);
  pi.registerCommand("ctx-widget", {
    description: "Switch the context widget: full, collapsed, or a status line",
    async handler() {
      const next = NEXT_VIEW[view()];
      savePreference(engine, VIEW_PREFERENCE, next).then(touch, (error) => log.error("/ctx-widget failed", error));
    },
  });
  touch();
  return feed;
}

function paint({ text, tone = "text", color }: Span, theme: Theme): string {
  if (!color) return theme.fg(tone, text);
  const [r = 0, g = 0, b = 0] = Buffer.from(color.slice(1), "hex");
  return theme.style(text, { fg: { kind: "rgb", r, g, b } });
}
