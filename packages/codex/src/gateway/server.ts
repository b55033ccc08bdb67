// The loopback server that Codex is pointed at. It serves the providers under /providers/ID, and our tools at /mcp.
import { randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type RequestListener, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { type Duplex, Readable } from "node:stream";
import { messageOf } from "@magic-context/core";
import { type Dispatcher, upgrade } from "undici";
import { baseUrlOf, type Provider } from "../launch/providers.ts";
import { type Caller, callerOf, hasChatGptLogin } from "./caller.ts";
import { EVENT_STREAM } from "./events.ts";
import { userCheck } from "./peer.ts";
import { type Attempts, relay } from "./relay.ts";
import { decoded, headersWithout, KEY_HEADER, type Passage, passBack, send } from "./upstream.ts";

/** What to do with a request: have the model answer, answer with these events, or send it on as it came. */
export type Handling = Attempts | string | undefined;

export interface GatewayOptions {
  providers: readonly Provider[];
  dispatcher: Dispatcher;
  /** Never rejects. */
  handle(caller: Caller, provider: Provider, body: readonly Buffer[]): Promise<Handling>;
  serveMcp: RequestListener;
}

export interface Gateway {
  url: string;
  /** Opens everything, in a header. */
  key: string;
  /** Where Codex is to reach a provider. For one that can be given no header, the address holds a secret of its own. */
  urlFor(provider: Provider): string;
  close(): Promise<void>;
}

interface Destination {
  provider: Provider;
  url: string;
  isModel: boolean;
}

const newSecret = (): string => randomBytes(24).toString("hex");

function isSecret(given: unknown, secret: string): boolean {
  const bytes = Buffer.from(String(given));
  return bytes.length === secret.length && timingSafeEqual(bytes, Buffer.from(secret));
}

function refuse(response: ServerResponse, status: number, text: string): void {
  if (response.headersSent) return void response.destroy();
  const body = JSON.stringify({ error: { message: `Magic Context's gateway: ${text}` } });
  response.writeHead(status, { "content-type": "application/json" }).end(body);
}

async function chunksOf(request: IncomingMessage): Promise<Buffer[]> {
  const chunks: Buffer[] = [];
  await once(
    request.on("data", (chunk) => chunks.push(chunk)),
    "end",
  );
  return chunks;
}

/** Joins Codex to the provider for a WebSocket that is no request to a model, such as a voice call. */
async function tunnel(url: string, request: IncomingMessage, socket: Duplex, dispatcher: Dispatcher): Promise<void> {
  const headers = headersWithout(request.headers);
  const far = await upgrade(url, { headers, dispatcher, protocol: request.headers.upgrade });
  const lines = Object.entries(far.headers).map(([name, value]) => `${name}: ${value}\r\n`);
  socket.write(`HTTP/1.1 101 Switching Protocols\r\n${lines.join("")}\r\n`);
  far.socket.on("error", () => socket.destroy());
  socket
    .on("close", () => far.socket.destroy())
    .pipe(far.socket)
    .pipe(socket);
}

export async function startGateway({ providers, dispatcher, handle, serveMcp }: GatewayOptions): Promise<Gateway> {
  const [key, pathSecret] = [newSecret(), newSecret()];
  const hasKey = ({ headers }: IncomingMessage): boolean => isSecret(headers[KEY_HEADER], key);

  /** Undefined for anyone but our Codex. No request can name a server: only a path under its provider's address. */
  async function destinationOf(request: IncomingMessage): Promise<Destination | undefined> {
    const [, name = "", path = "", query = ""] = /^\/providers\/([^/?]+)([^?]*)(.*)$/.exec(request.url ?? "") ?? [];
    const provider = providers.find(({ id, isBuiltIn }) =>
      isBuiltIn ? isSecret(name, pathSecret) : name === encodeURIComponent(id) && hasKey(request),
    );
    if (!provider || (provider.isBuiltIn && !(await isUser(request)))) return undefined;
    const base = baseUrlOf(provider, hasChatGptLogin(request.headers));
    return { provider, url: base + path + query, isModel: path === "/responses" };
  }

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (request.url === "/mcp" && hasKey(request)) return serveMcp(request, response);
    const destination = await destinationOf(request);
    if (!destination) return refuse(response, 403, "it serves only the Codex that it started.");
    const { method = "GET", headers } = request;
    const hangUp = new AbortController();
    response.on("close", () => response.writableFinished || hangUp.abort());
    const passage: Passage = { url: destination.url, method, headers, dispatcher, signal: hangUp.signal };
    const chunks = await chunksOf(request);
    const caller = destination.isModel && method === "POST" ? callerOf(headers) : undefined;
    const plain =
      headers["content-encoding"] && caller ? await Array.fromAsync(decoded(Readable.from(chunks), headers)) : chunks;
    const handling = caller && (await handle(caller, destination.provider, plain));
    if (typeof handling === "string") response.writeHead(200, { "content-type": EVENT_STREAM }).end(handling);
    else if (handling) await relay(passage, response, handling);
    else await passBack(await send(passage, Buffer.concat(chunks)), response);
  }

  const tunnels = new Set<Duplex>();
  const server = createServer(
    { requestTimeout: 0, keepAliveTimeout: 0, maxHeaderSize: 1 << 20 },
    (request, response) => {
      serve(request, response).catch((error) => refuse(response, 502, `the request failed: ${messageOf(error)}`));
    },
  );
  server.on("upgrade", async (request, socket) => {
    const end = (status: string): void => void socket.end(`HTTP/1.1 ${status}\r\ncontent-length: 0\r\n\r\n`);
    tunnels.add(socket.on("error", () => {}).on("close", () => tunnels.delete(socket)));
    const destination = await destinationOf(request);
    if (!destination) end("403 Forbidden");
    // Over a WebSocket Codex would send only what is new. This answer makes it post its whole history.
    else if (destination.isModel) end("426 Upgrade Required");
    else tunnel(destination.url, request, socket, dispatcher).catch(() => end("502 Bad Gateway"));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  const { port } = server.address() as AddressInfo;
  const isUser = userCheck(port);
  const url = `http://127.0.0.1:${port}`;
  return {
    url,
    key,
    urlFor: ({ id, isBuiltIn }) => `${url}/providers/${isBuiltIn ? pathSecret : encodeURIComponent(id)}`,
    async close() {
      server.close().closeAllConnections();
      for (const socket of tunnels) socket.destroy();
      await dispatcher.destroy();
    },
  };
}
