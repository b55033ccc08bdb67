import { readFile } from "node:fs/promises";
import { extname } from "node:path";
import type { FileHandle } from "@lmstudio/sdk";
import { type Attachment, archivedMessage, element, messageOf } from "@magic-context/core";
import type { ManagedChat } from "./runtime.ts";
import { type Controller, say } from "./screen.ts";
import type { Item } from "./transcript.ts";

const INLINE = "base64:";

/** A document's text joins the message, so that it is archived, searched and paged like any other. */
async function read(file: FileHandle, ctl: Controller): Promise<{ text?: string; attachment?: Attachment }> {
  const { name, identifier } = file;
  try {
    if (file.isImage()) {
      const mime = `image/${extname(name).slice(1).toLowerCase().replace("jpg", "jpeg") || "png"}`;
      const data = identifier.startsWith(INLINE)
        ? identifier.slice(INLINE.length)
        : await readFile(await file.getFilePath(), "base64");
      return { attachment: { mime, name, data } };
    }
    const { content } = await ctl.client.files.parseDocument(file, { signal: ctl.abortSignal });
    const data = Buffer.from(content).toString("base64");
    return { text: element("document", { name }, content), attachment: { mime: "text/plain", name, data, tokens: 0 } };
  } catch (error) {
    ctl.guardAbort();
    say(ctl, `${name} could not be read: ${messageOf(error)}`);
    return { text: element("document", { name }, "It could not be read.") };
  }
}

/**
 * The app keeps only what was typed. The archive has what was sent with it, a briefing or the text of files, so a file
 * is parsed once, and its text outlives it. Only the message that is being answered gets another try at a file.
 */
export async function restoreOrRead(item: Item, isAsked: boolean, ctl: Controller, chat?: ManagedChat): Promise<void> {
  const kept = chat && archivedMessage(chat.engine, chat.session.view, item);
  const sent = isAsked && kept?.attachments?.length !== item.files?.length ? undefined : kept;
  const parts = sent ? [] : await Promise.all((item.files ?? []).map((file) => read(file, ctl)));
  const attachments = sent?.attachments ?? parts.flatMap(({ attachment }) => attachment ?? []);
  item.text = sent?.text ?? [item.text, ...parts.map(({ text }) => text)].filter(Boolean).join("\n\n");
  if (attachments.length > 0) item.attachments = attachments;
}
