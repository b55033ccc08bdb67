import { currentStatus, type Engine, formatTokens, plural, type Status, StatusFeed } from "@magic-context/core";

function lineOf({ promptTokens, limits, compartments, memories, historian }: Status): string {
  const parts = [
    `${formatTokens(promptTokens)} of ${formatTokens(limits.thresholdTokens)} tokens`,
    plural(compartments, "summary", "summaries"),
    plural(memories, "memory", "memories"),
  ];
  if (historian.state === "running" || historian.state === "failing") parts.push(`historian ${historian.state}`);
  return parts.join(" · ");
}

/** Keeps the line under the prompt current. The returned function says that a session may have changed. */
export function showStatus(engine: Engine, show: (text: string | undefined) => void): (sessionId: string) => void {
  let shownId = "";
  const feed = new StatusFeed({
    read: () => currentStatus(engine, shownId),
    show: (status) => show(status && lineOf(status)),
    onError: (error) => engine.log.error("showing the status failed", error),
  });
  return (sessionId) => {
    shownId = sessionId;
    feed.touch();
  };
}
