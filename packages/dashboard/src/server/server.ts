import { createServer } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { serveStatic } from "@hono/node-server/serve-static";
import { InputError, messageOf } from "@magic-context/core/display";
import { searchOf } from "@magic-context/core/search";
import { logPath } from "@magic-context/core/settings";
import { type Context, Hono } from "hono";
import { bearerAuth } from "hono/bearer-auth";
import { bodyLimit } from "hono/body-limit";
import { HTTPException } from "hono/http-exception";
import { secureHeaders } from "hono/secure-headers";
import { claimAccess, LOOPBACK, newSecret, passFor, releaseAccess } from "./access.ts";
import { ARCHIVE_QUERIES } from "./archive.ts";
import { changesTo } from "./changes.ts";
import { CONTENT_QUERIES } from "./contents.ts";
import { LOG_QUERIES } from "./log.ts";
import { MEMORY_ACTIONS, MEMORY_QUERIES } from "./memory.ts";
import type { Route, Workspace } from "./route.ts";
import { SEARCH_QUERIES } from "./search.ts";
import { SESSION_QUERIES } from "./sessions.ts";
import { SETTING_ACTIONS, SETTING_QUERIES } from "./settings.ts";

/** Served as GET and POST `/api/<name>`. */
export const QUERIES = {
  ...SESSION_QUERIES,
  ...CONTENT_QUERIES,
  ...ARCHIVE_QUERIES,
  ...SEARCH_QUERIES,
  ...MEMORY_QUERIES,
  ...LOG_QUERIES,
  ...SETTING_QUERIES,
};
export const ACTIONS = { ...MEMORY_ACTIONS, ...SETTING_ACTIONS };

/** An address holds a search's query, at nine bytes for a Chinese character. */
const MOST_HEADER_BYTES = 1024 * 1024;
const MOST_BODY_BYTES = 64 * 1024;
const SELF = ["'self'"];
const NONE = ["'none'"];
const POLICY = {
  defaultSrc: NONE,
  baseUri: NONE,
  formAction: NONE,
  frameAncestors: NONE,
  scriptSrc: SELF,
  styleSrc: SELF,
  imgSrc: [...SELF, "data:"],
  connectSrc: SELF,
};

export interface Dashboard {
  /** With the token. */
  url: string;
  /** Leads to `url` once. It is for a command line, which other users of the machine can read. */
  openUrl: string;
  /** The user's dashboard was running already, so no other was started. */
  wasRunning: boolean;
  close(): Promise<void>;
}

function createApp(workspace: Workspace, webDir: string, token: string): Hono {
  const challenge = newSecret();
  const app = new Hono();
  app.use(secureHeaders({ contentSecurityPolicy: POLICY, strictTransportSecurity: false }));
  app.use(async (context, next) => {
    const { host = "", origin } = context.req.header();
    // A foreign name that resolves to this machine is a foreign site. The port is free, for the sake of tunnels.
    if (!/^(127\.0\.0\.1|localhost)(:\d+)?$/.test(host) || (origin !== undefined && origin !== `http://${host}`)) {
      return context.json({ error: "The dashboard answers only its own page." }, 403);
    }
    context.header("Cache-Control", "no-store");
    return next();
  });
  app.get("/challenge", (context) => context.text(challenge));
  app.use("/api/*", (context, next) =>
    // The library would answer a malformed header with 400.
    bearerAuth({ token: [token, passFor(token, challenge)] })(context, next).catch(() =>
      context.json({ error: "Open the address that `magic-context dashboard` printed: it holds the token." }, 401),
    ),
  );
  app.use("/api/*", bodyLimit({ maxSize: MOST_BODY_BYTES }));
  const serve = (method: string, routes: Record<string, Route>, inputOf: (context: Context) => unknown): void => {
    for (const [name, { run }] of Object.entries(routes)) {
      app.on(method, `/api/${name}`, async (context) =>
        context.json((await run(await inputOf(context), workspace)) as object),
      );
    }
  };
  serve("GET", QUERIES, ({ req }) => req.query());
  serve("POST", ACTIONS, ({ req }) => req.json().catch(() => Promise.reject(new InputError("The body must be JSON."))));
  app.get("/api/changes", () => new Response(changesTo(workspace.store.path, logPath(workspace.env))));
  app.all("/api/*", (context) => context.json({ error: "There is no such query." }, 404));
  // Any address that names no file is a page, which the web app's router finds.
  app.get("*", serveStatic({ root: webDir }), serveStatic({ root: webDir, path: "index.html" }));
  app.onError((error, context) => {
    const status = error instanceof InputError ? 400 : error instanceof HTTPException ? error.status : 500;
    if (status === 500) workspace.log.error(`dashboard: ${context.req.path} failed`, error);
    return context.json({ error: status === 413 ? "That is over the limit of 64 kB." : messageOf(error) }, status);
  });
  return app;
}

/** `webDir` holds the built web app. Without `port`, it has the address that it had last time. */
export async function startDashboard(workspace: Workspace, webDir: string, port?: number): Promise<Dashboard> {
  const server = createServer({ maxHeaderSize: MOST_HEADER_BYTES });
  const access = await claimAccess(server, workspace.env, port);
  const origin = `http://${LOOPBACK}:${access.port}`;
  const withToken = `/?token=${access.token}`;
  if (!server.listening) return { url: origin + withToken, openUrl: origin, wasRunning: true, close: async () => {} };

  const ticket = newSecret();
  let visits = 0;
  const app = new Hono()
    .get(`/${ticket}`, (context) => context.redirect(visits++ ? "/" : withToken))
    .route("/", createApp(workspace, webDir, access.token));
  server.on("request", getRequestListener(app.fetch, { overrideGlobalObjects: false }));
  return {
    url: origin + withToken,
    openUrl: `${origin}/${ticket}`,
    wasRunning: false,
    async close() {
      server.close().closeAllConnections();
      releaseAccess(workspace.env);
      await searchOf(workspace).close();
    },
  };
}
