// One of the processes that `stressStore` kills. It plays a session, and prints each turn once the store has it.
import { FakeHost } from "./fake-host.ts";
import { read } from "./work.ts";

const [home, id = ""] = process.argv.slice(2);
const host = new FakeHost({ home, model: { windowTokens: 32_000 } });
const chat = host.chat(id);
for (let turn = 0; ; turn++) {
  // Every process begins with the same text, and creation times may collide too.
  await chat.turn(`Turn ${turn}.`, [read(`${id}_${turn}`, 40)]);
  const failures = [...host.errors, ...host.notices.map(({ text }) => text)].map(String);
  console.log(JSON.stringify({ id, entries: chat.messages.length, failures }));
}
