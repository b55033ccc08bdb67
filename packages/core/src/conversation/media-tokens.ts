import { inflateSync } from "node:zlib";
import { imageMeta } from "image-meta";
import { clamp, sumOf } from "../basics/numbers.ts";

/** Enough for a JPEG's size to be found behind its EXIF data and colour profile. */
const HEADER_BASE64_CHARS = 512 * 1024;

// Claude's rule, which is close to OpenAI's and above Gemini's: scale down to fit, then a token for each patch.
const PATCH_PIXELS = 28;
const MAX_EDGE_PIXELS = 2576;
const MAX_IMAGE_TOKENS = 4784;
const MIN_IMAGE_TOKENS = 85;
const UNKNOWN_IMAGE_TOKENS = 1600;

/** A page is sent both as text and as a picture. */
const PDF_PAGE_TOKENS = 2300;
const PDF_BYTES_PER_PAGE = 40_000;
const MOST_OBJECT_STREAMS = 500;
const MOST_OBJECT_STREAM_BYTES = 1 << 20;
const RECORDING_BYTES_PER_TOKEN = 500;
const DOCUMENT_BYTES_PER_TOKEN = 3;

/** `base64` may be a whole data URL. */
export function estimateMediaTokens(mime: string, base64: string): number {
  const data = base64.startsWith("data:") ? base64.slice(base64.indexOf(",") + 1) : base64;
  const bytes = data.length * 0.75;
  if (mime.startsWith("image/")) return imageTokens(data) || UNKNOWN_IMAGE_TOKENS;
  if (mime === "application/pdf") return PDF_PAGE_TOKENS * pdfPages(Buffer.from(data, "base64"));
  return Math.ceil(bytes / (/^(?:audio|video)\//.test(mime) ? RECORDING_BYTES_PER_TOKEN : DOCUMENT_BYTES_PER_TOKEN));
}

function imageTokens(base64: string): number | undefined {
  try {
    const { width, height } = imageMeta(Buffer.from(base64.slice(0, HEADER_BASE64_CHARS), "base64"));
    const patchPixels = PATCH_PIXELS * Math.max(1, width / MAX_EDGE_PIXELS, height / MAX_EDGE_PIXELS);
    return clamp(Math.ceil(width / patchPixels) * Math.ceil(height / patchPixels), MIN_IMAGE_TOKENS, MAX_IMAGE_TOKENS);
  } catch {
    return undefined;
  }
}

/** Since PDF 1.5 pages may be listed in compressed streams. If those are encrypted, the file's size has to do. */
function pdfPages(pdf: Buffer): number {
  const pagesIn = (objects: string): number => objects.match(/\/Type\s{0,4}\/Page\b/g)?.length ?? 0;
  const plain = pdf.toString("latin1");
  const streams = plain.matchAll(/\/ObjStm\b[^>]{0,200}>>\s{0,4}stream\r?\n/g).take(MOST_OBJECT_STREAMS);
  const packed = sumOf(streams, ({ index, 0: head }) => pagesIn(inflated(pdf.subarray(index + head.length))));
  return pagesIn(plain) + packed || Math.max(1, Math.round(pdf.length / PDF_BYTES_PER_PAGE));
}

function inflated(stream: Buffer): string {
  try {
    return inflateSync(stream, { maxOutputLength: MOST_OBJECT_STREAM_BYTES }).toString("latin1");
  } catch {
    return "";
  }
}
