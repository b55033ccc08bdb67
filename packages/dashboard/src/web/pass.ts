// The page proves that it has the token without ever sending it: it signs a challenge that is new for each run of
// the server. The browser keeps the token as a key that signs, but that no script can read.
import { get, set } from "idb-keyval";
import { params, setParam } from "./address.ts";

const HMAC = { name: "HMAC", hash: "SHA-256" };
const bytesOf = (text: string): BufferSource => new TextEncoder().encode(text);

const send = (path: string, init: RequestInit, pass: string | null): Promise<Response> =>
  fetch(`/api/${path}`, { ...init, headers: { Authorization: `Bearer ${pass}` } });

async function passOf(key: CryptoKey): Promise<string> {
  const challenge = await (await fetch("/challenge")).text();
  const signature = new Uint8Array(await crypto.subtle.sign(HMAC, key, bytesOf(challenge)));
  return Array.from(signature, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** An outdated token, as in an old link, must not replace one that works. */
async function adopt(token: string): Promise<void> {
  const key = await crypto.subtle.importKey("raw", bytesOf(token), HMAC, false, ["sign"]);
  const pass = await passOf(key);
  if (!(await send("projects", {}, pass)).ok) return;
  localStorage.setItem("pass", pass);
  await set("key", key);
}

const given = params.value.token;
// Addresses get copied.
if (given) setParam("token", "");
// Should this fail, the first query says why.
const adopted = given && adopt(given).catch(() => {});

/** Asks the server under `/api/`, with a new pass if it has restarted. */
export async function fetchWithPass(path: string, init: RequestInit): Promise<Response> {
  await adopted;
  const response = await send(path, init, localStorage.getItem("pass"));
  const key = response.status === 401 && (await get<CryptoKey>("key"));
  if (!key) return response;
  const pass = await passOf(key);
  localStorage.setItem("pass", pass);
  return send(path, init, pass);
}
