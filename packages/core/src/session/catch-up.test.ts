import { expect, it } from "vitest";
import { FakeHost } from "../../../testkit/src/engine/fake-host.ts";
import { catchUp } from "./catch-up.ts";

const textsOf = (session) => session.view.history.path.map(({ message }) => message.text);

async function chatOfThreeTurns(host) {
  const chat = host.chat();
  for (const text of ["one", "two", "three"]) await chat.turn(text, [], `said ${text}`);
  return chat;
}

it("reads back only until a page meets what the session holds", async () => {
  await using host = new FakeHost();
  const chat = await chatOfThreeTurns(host);
  chat.user("four").step("said four");
  const sizes = [];
  async function* pages() {
    for (const size of [1, 2, 4, 8]) {
      sizes.push(size);
      yield { messages: chat.messages.slice(-size), whole: size === 8 };
    }
  }
  const session = await chat.session();
  await catchUp(session, pages());
  expect(sizes).toEqual([1, 2, 4]);
  expect(textsOf(session)).toEqual(chat.messages.map(({ text }) => text));
});

it("drops a page that was read before an undo, and arrives after the next request", async () => {
  await using host = new FakeHost();
  const chat = await chatOfThreeTurns(host);
  async function* pages() {
    const messages = [...chat.messages];
    chat.messages.length = 2;
    await chat.user("another way").request();
    yield { messages, whole: true };
  }
  const session = await chat.session();
  await catchUp(session, pages());
  expect(textsOf(session)).toEqual(["one", "said one", "another way"]);
});
