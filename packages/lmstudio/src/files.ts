import { readFile } from "node:fs/promises";
import { extname } from "node:path";
import type { ChatMessagePartFileData, FileHandle, PredictionLoopHandlerController } from "@lmstudio/sdk";
import { type Attachment, messageOf } from "@magic-context/core";
import { described } from "@magic-context/core/history/entry";
import { element } from "@magic-context/core/text/markup";

const FILES_IN_MEMORY = 300;
const INLINE = "base64:";

/** A document's text joins the message, so that it is archived, searched and paged like any other. */
export interface ReadFile {
  text?: string;
  image?: ChatMessagePartFileData;
  attachment?: Attachment;
}

async function readImage(file: FileHandle): Promise<ReadFile> {
  const { name, identifier, sizeBytes } = file;
  const data = identifier.startsWith(INLINE)
    ? identifier.slice(INLINE.length)
    : await readFile(await file.getFilePath(), "base64");
  const mime = `image/${extname(name).slice(1).toLowerCase().replace("jpg", "jpeg") || "png"}`;
  return { image: { type: "file", fileType: "image", name, identifier, sizeBytes }, attachment: { mime, name, data } };
}

async function readDocument(file: FileHandle, ctl: PredictionLoopHandlerController): Promise<ReadFile> {
  const { content } = await ctl.client.files.parseDocument(file, { signal: ctl.abortSignal });
  const data = Buffer.from(content).toString("base64");
  return {
    text: element("document", { name: file.name }, content),
    attachment: { mime: "text/plain", name: file.name, data, tokens: 0 },
  };
}

/** The app hands over the whole chat with each message, so each file is read, or fails, only once. */
export class Files {
  #known = new Map<string, ReadFile>();

  async read(file: FileHandle, ctl: PredictionLoopHandlerController): Promise<ReadFile> {
    const known = this.#known.get(file.identifier);
    if (known) return known;
    const read = await (file.isImage() ? readImage(file) : readDocument(file, ctl)).catch((error): ReadFile => {
      ctl.guardAbort();
      ctl.createStatus({ status: "error", text: `${file.name} could not be read: ${messageOf(error)}` });
      return { text: element("document", { name: file.name }, "It could not be read.") };
    });
    if (this.#known.size >= FILES_IN_MEMORY) this.#known.clear();
    this.#known.set(file.identifier, { ...read, attachment: read.attachment && described(read.attachment) });
    return read;
  }
}
