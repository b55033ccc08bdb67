import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:https";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { fetchPublic, isPublicAddress, urlsIn } from "./fetch.ts";

it("tells public addresses from all others", () => {
  const others = `0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 169.254.1.1 172.16.0.1 192.168.1.1 198.18.0.1 224.0.0.1
    255.255.255.255 :: ::1 ::ffff:127.0.0.1 ::7f00:1 64:ff9b::a00:1 2002:a00:1:: fc00::1 fe80::1 fec0::1 ff02::1`;
  expect(others.split(/\s+/).filter(isPublicAddress)).toEqual([]);
  expect(["8.8.8.8", "172.32.0.1", "2606:4700::1"].every(isPublicAddress)).toBe(true);
});

it("finds the addresses in a condition", () => {
  expect(urlsIn("When https://a.test/x?y=1, or (https://b.test/z). Not http://c.test")).toEqual([
    "https://a.test/x?y=1",
    "https://b.test/z",
  ]);
});

describe("fetching from a server on this machine", () => {
  const served = [];
  const folder = mkdtempSync(join(tmpdir(), "magic-context-"));
  let [server, ca, port] = [];
  const get = (host, path, { allows = () => true, signal = AbortSignal.timeout(10_000) } = {}) =>
    fetchPublic(`https://${host}:${port}${path}`, signal, { resolve: async () => ["127.0.0.1"], allows, ca });

  beforeAll(async () => {
    const command =
      "req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=site.test -addext subjectAltName=DNS:site.test";
    execFileSync("openssl", command.split(" "), { cwd: folder, stdio: "ignore" });
    ca = readFileSync(join(folder, "cert"), "utf8");
    server = createServer({ cert: ca, key: readFileSync(join(folder, "key")) }, ({ url }, response) => {
      served.push(url);
      const location = { "/moved": "/page", "/loop": "/loop", "/plain": `http://127.0.0.1:${port}/page` }[url];
      response.writeHead(location ? 302 : 200, { "content-type": "text/html", ...(location && { location }) });
      if (url === "/stall") response.write("x");
      else response.end("<script>x()</script><p>Version 2</p>");
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    port = server.address().port;
  });
  afterAll(() => {
    server.closeAllConnections();
    server.close();
    rmSync(folder, { recursive: true });
  });

  it("connects to the address that it checked, and follows a redirect", async () => {
    expect(await get("site.test", "/moved")).toBe("HTTP 200\nVersion 2");
  });

  it.each(["site.test", "127.0.0.1", "2130706433", "0x7f.1"])("refuses %s without connecting", async (host) => {
    served.length = 0;
    await expect(get(host, "/page", { allows: isPublicAddress })).rejects.toThrow(/not a public address/);
    expect(served).toEqual([]);
  });

  it("checks each redirect anew", async () => {
    served.length = 0;
    await expect(get("site.test", "/moved", { allows: () => served.length === 0 })).rejects.toThrow(/not a public/);
    expect(served).toEqual(["/moved"]);
    await expect(get("site.test", "/plain")).rejects.toThrow(/only plain https/);
    await expect(get("site.test", "/loop")).rejects.toThrow(/too often/);
  });

  it("rejects a certificate for another name, and a page that never ends", async () => {
    await expect(get("other.test", "/page")).rejects.toThrow();
    await expect(get("site.test", "/stall", { signal: AbortSignal.timeout(300) })).rejects.toThrow();
  });
});
