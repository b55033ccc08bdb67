import { lookup } from "node:dns/promises";
import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { get } from "node:https";
import { isIP } from "node:net";
import ipaddr from "ipaddr.js";
import { InputError } from "../../basics/errors.ts";

const MOST_REDIRECTS = 4;
const MOST_BYTES = 1 << 20;
const TIMEOUT_MS = 15_000;

export function isPublicAddress(address: string): boolean {
  const parsed = ipaddr.parse(address);
  // Outside 2000::/3 an IPv6 address may wrap a private IPv4 one.
  return parsed.range() === "unicast" && (parsed.kind() === "ipv4" || parsed.match(ipaddr.parseCIDR("2000::/3")));
}

/** The https addresses that a text spells out. */
export const urlsIn = (text: string): string[] =>
  (text.match(/https:\/\/[^\s<>"'`，。）]+/gi) ?? []).map((url) => url.replace(/[.,;:!?)\]]+$/, ""));

export interface Network {
  resolve(hostname: string): Promise<string[]>;
  allows(address: string): boolean;
  /** Certificates to trust in place of the system's. */
  ca?: string;
}

const INTERNET: Network = {
  resolve: async (hostname) =>
    (await lookup(hostname, { all: true, order: "ipv4first" })).map(({ address }) => address),
  allows: isPublicAddress,
};

/** Connects to the very address that was checked, so that a name cannot resolve to another in between. */
async function open(url: URL, signal: AbortSignal, network: Network): Promise<IncomingMessage> {
  if (url.protocol !== "https:" || url.username || url.password) {
    throw new InputError("only plain https addresses are read.");
  }
  const name = url.hostname.replace(/^\[|\]$/g, "");
  const addresses = isIP(name) ? [name] : await network.resolve(name);
  if (addresses.length === 0 || !addresses.every(network.allows))
    throw new InputError(`${name} is not a public address.`);
  const request = get({
    host: addresses[0],
    port: url.port || 443,
    path: url.pathname + url.search,
    servername: isIP(name) ? undefined : name,
    headers: { host: url.host, "user-agent": "magic-context" },
    agent: false,
    ca: network.ca,
    signal,
  });
  // An abort after the response has begun is reported by the response.
  request.on("error", () => {});
  return (await once(request, "response"))[0];
}

/** The status and text of a page. Each redirect is checked as the first address is. */
export async function fetchPublic(address: string, outer: AbortSignal, network = INTERNET): Promise<string> {
  const signal = AbortSignal.any([outer, AbortSignal.timeout(TIMEOUT_MS)]);
  let url = new URL(address);
  for (let redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
    const response = await open(url, signal, network);
    const { statusCode = 0, headers } = response;
    if (statusCode >= 300 && statusCode < 400 && headers.location) {
      response.destroy();
      url = new URL(headers.location, url);
      continue;
    }
    const chunks: Buffer[] = [];
    let bytes = 0;
    for await (const chunk of response) {
      chunks.push(chunk);
      bytes += chunk.length;
      if (bytes > MOST_BYTES) break;
    }
    const body = Buffer.concat(chunks).toString();
    return `HTTP ${statusCode}\n${headers["content-type"]?.includes("html") ? withoutMarkup(body) : body}`;
  }
  throw new InputError("it redirects too often.");
}

const withoutMarkup = (html: string): string =>
  html
    .replace(/<(script|style|svg|nav)\b[\s\S]*?(?:<\/\1>|$)|<[^<>]*>/gi, " ")
    .replace(/\s+/g, " ")
    .trim();
