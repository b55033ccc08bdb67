import { imageMeta } from "image-meta";

/** Enough for a JPEG's size to be found behind its EXIF data and colour profile. */
const HEADER_BASE64_CHARS = [1024, 512 * 1024];

// Anthropic's rule, the dearest of the large providers: scale down to fit, then a token for every 750 pixels.
const PIXELS_PER_TOKEN = 750;
const MAX_EDGE_PIXELS = 2576;
const MAX_IMAGE_TOKENS = 4800;
const MIN_IMAGE_TOKENS = 85;
const UNKNOWN_IMAGE_TOKENS = 1600;

/** A page is sent both as text and as a picture. */
const PDF_PAGE_TOKENS = 2300;
const PDF_BYTES_PER_PAGE = 40_000;
const RECORDING_BYTES_PER_TOKEN = 500;
const DOCUMENT_BYTES_PER_TOKEN = 3;

/** `base64` may be a whole data URL. */
export function estimateMediaTokens(mime: string, base64: string): number {
  const data = base64.startsWith("data:") ? base64.slice(base64.indexOf(",") + 1) : base64;
  const bytes = data.length * 0.75;
  if (mime.startsWith("image/")) return imageTokens(data);
  if (mime === "application/pdf") return PDF_PAGE_TOKENS * pdfPages(Buffer.from(data, "base64").toString("latin1"));
  return Math.ceil(bytes / (/^(?:audio|video)\//.test(mime) ? RECORDING_BYTES_PER_TOKEN : DOCUMENT_BYTES_PER_TOKEN));
}

function imageTokens(base64: string): number {
  for (const chars of HEADER_BASE64_CHARS) {
    try {
      const { width, height } = imageMeta(Buffer.from(base64.slice(0, chars), "base64"));
      const scale = Math.min(1, MAX_EDGE_PIXELS / Math.max(width, height));
      const tokens = Math.ceil((width * height * scale ** 2) / PIXELS_PER_TOKEN);
      if (tokens > 0) return Math.min(MAX_IMAGE_TOKENS, Math.max(MIN_IMAGE_TOKENS, tokens));
    } catch {
      // The size lies further in, or this is no image that we can read.
    }
  }
  return UNKNOWN_IMAGE_TOKENS;
}

/** Where the page objects are compressed, the file's size has to do. */
function pdfPages(pdf: string): number {
  return pdf.match(/\/Type\s{0,4}\/Page\b/g)?.length ?? Math.max(1, Math.round(pdf.length / PDF_BYTES_PER_PAGE));
}
