// `client.ts FOLDER COMMAND [TEXT]` sends one command to the relay that runs in FOLDER, and prints its answer.
import { text } from "node:stream/consumers";
import { sendCommand } from "./socket.ts";

const TAKE_TEXT = ["say", "ask", "reply", "answer"];

const [folder = "", name = "help", ...words] = process.argv.slice(2);
const input = TAKE_TEXT.includes(name) && words.length === 0 ? await text(process.stdin) : words.join(" ");
const reply = await sendCommand(folder, name, input).catch((error: Error) => ({
  ok: false,
  text: `No relay answers in ${folder}: ${error.message}`,
}));
if (reply.ok) {
  console.log(reply.text);
} else {
  console.error(reply.text);
  process.exitCode = 1;
}
