/** How a command reaches a relay. Unlike a port, a socket is closed to other users and to web pages. */
import { join } from "node:path";
import { type HttpReply, sendPatiently } from "../hosts/http.ts";

export const socketIn = (folder: string): string => join(folder, "socket");

export function sendCommand(folder: string, name: string, input = ""): Promise<HttpReply> {
  const options = { method: "POST", socketPath: socketIn(folder), agent: false };
  return sendPatiently(`http://localhost/${encodeURIComponent(name)}`, options, input);
}

export const isServing = (folder: string): Promise<boolean> => sendCommand(folder, "help").then(Boolean, () => false);
