// Sends requests on to the user's provider. Credentials pass through in the headers, and nothing here reads them.
import { readFileSync } from "node:fs";
import type { IncomingHttpHeaders, ServerResponse } from "node:http";
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { getCACertificates } from "node:tls";
import { createBrotliDecompress, createGunzip, createZstdDecompress } from "node:zlib";
import { type Dispatcher, EnvHttpProxyAgent, request } from "undici";

export type Env = Record<string, string | undefined>;
export type Answer = Dispatcher.ResponseData;

/** The header with which Codex proves that it is the one that we started. */
export const KEY_HEADER = "x-magic-context-key";

/** These are about one connection, not about the request. */
const NOT_FORWARDED = ["host", "connection", "keep-alive", "transfer-encoding", "te", "upgrade", "expect", KEY_HEADER];
/** These no longer hold once a body has been rewritten. */
export const OF_THE_BYTES = ["content-length", "content-encoding"];

export const headersWithout = (headers: IncomingHttpHeaders, more: readonly string[] = []): IncomingHttpHeaders =>
  Object.fromEntries(Object.entries(headers).filter(([name]) => !NOT_FORWARDED.includes(name) && !more.includes(name)));

export function withLoopback(noProxy = ""): string {
  return [noProxy, "127.0.0.1", "localhost"].filter(Boolean).join(",");
}

/** It uses the proxy and the certificates that Codex would. Codex has time limits of its own. */
export function createDispatcher(env: Env): Dispatcher {
  const certificates = env.CODEX_CA_CERTIFICATE || env.SSL_CERT_FILE;
  const own = certificates ? [readFileSync(certificates, "utf8")] : [];
  const tls = { ca: [...getCACertificates("default"), ...getCACertificates("system"), ...own] };
  const anyProxy = env.all_proxy ?? env.ALL_PROXY ?? "";
  return new EnvHttpProxyAgent({
    httpProxy: env.http_proxy ?? env.HTTP_PROXY ?? anyProxy,
    httpsProxy: env.https_proxy ?? env.HTTPS_PROXY ?? anyProxy,
    noProxy: withLoopback(env.no_proxy ?? env.NO_PROXY),
    connect: tls,
    requestTls: tls,
    headersTimeout: 0,
    bodyTimeout: 0,
  });
}

/** One request of Codex's on its way to the provider. */
export interface Passage {
  url: string;
  method: string;
  headers: IncomingHttpHeaders;
  dispatcher: Dispatcher;
  /** Aborts when Codex hangs up. */
  signal: AbortSignal;
}

/** A redirect is not followed: it goes back to Codex like any other answer. */
export const send = ({ url, ...passage }: Passage, body: Buffer | string, without?: string[]): Promise<Answer> =>
  request(url, { ...passage, headers: headersWithout(passage.headers, without), body });

const UNREACHED = /^(?:ECONNREFUSED|ENOTFOUND|EAI_AGAIN|ENETDOWN|ENETUNREACH|EHOSTUNREACH|UND_ERR_CONNECT_TIMEOUT)$/;
const PATIENCE_MS = 10_000;
const PAUSE_MS = 500;

/**
 * Codex waits for the network only while it cannot connect, and to us it always can. So we wait a little at each of its
 * tries. Between them it shows the user why.
 */
export async function sendPatiently(...[passage, ...rest]: Parameters<typeof send>): Promise<Answer> {
  for (const end = performance.now() + PATIENCE_MS; ; await sleep(PAUSE_MS, undefined, { signal: passage.signal })) {
    try {
      return await send(passage, ...rest);
    } catch (error) {
      if (!UNREACHED.test(Object(error).code) || performance.now() > end) throw error;
    }
  }
}

export async function passBack({ statusCode, headers, body }: Answer, response: ServerResponse): Promise<void> {
  response.writeHead(statusCode, headersWithout(headers)).flushHeaders();
  await pipeline(body, response);
}

const DECODERS: Record<string, () => NodeJS.ReadWriteStream> = {
  gzip: createGunzip,
  br: createBrotliDecompress,
  zstd: () => createZstdDecompress({ chunkSize: 1 << 18 }),
};

export function decoded(body: Readable, headers: IncomingHttpHeaders): AsyncIterable<Buffer> {
  const decoder = DECODERS[String(headers["content-encoding"])]?.();
  if (!decoder) return body;
  // An error ends the decoder too, and so reaches whoever reads it.
  pipeline(body, decoder).catch(() => {});
  return decoder as AsyncIterable<Buffer>;
}
