import { type Dialect, type Host, KeyChain, type Message, startEngines, type Usage } from "@magic-context/core";

/** This host's own form of a message. */
export interface Line {
  key: string;
  role: "user" | "assistant";
  text: string;
}

const dialect: Dialect<Line> = {
  read: (line): Message[] => [{ ...line, time: Date.now() }],
  rewrite: (line, [edit]) => ({ ...line, text: edit?.text ?? line.text }),
};

/** The provider's client. It rejects with the provider's own words. */
export type Send = (request: {
  model: string;
  system: string;
  messages: Omit<Line, "key">[];
  maxOutputTokens?: number;
  signal?: AbortSignal;
}) => Promise<{ text: string; cutOff: boolean; usage: Usage }>;

const MODEL = { id: "example/small", windowTokens: 32_000, outputTokens: 2000 };

export function startHost(send: Send) {
  const host: Host = {
    name: "pi", // Until yours is in `HostName`.
    notify: ({ text }) => console.warn(text),
    hostTools: { actions: {} }, // With a shell, this would hold `bash: ({ command }) => toolForms.shell(command)`.
    models: {
      find: (id) => (id === MODEL.id ? MODEL : undefined),
      complete: ({ model, system, prompt, maxOutputTokens, signal }) =>
        send({ model, system, messages: [{ role: "user", text: prompt }], maxOutputTokens, signal }),
    },
  };
  const engines = startEngines(host);

  /** Gives a function that answers the user, one message at a time. */
  function openChat(directory: string, id: string): (text: string) => Promise<string> {
    const engine = engines.for(directory); // Undefined where the user has turned it off.
    const system = `You are a helpful assistant.\n${engine?.guidance ?? ""}`;
    const keys = new KeyChain();
    const lines: Line[] = [];
    const add = (role: Line["role"], text: string) => lines.push({ key: keys.next(role, text), role, text });

    async function reply(): Promise<string> {
      const session = await engine?.session({ id });
      const prompt = await session?.prepare({ messages: lines, dialect, model: MODEL, fixedText: system });
      const { records, tail } = prompt ?? { records: [], tail: lines };
      const messages = [...records.map(({ text }) => ({ role: "user" as const, text })), ...tail];
      try {
        const { text, usage } = await send({ model: MODEL.id, system, messages });
        session?.onReply(usage);
        add("assistant", text);
        session?.observe(lines.flatMap(dialect.read), { whole: true });
        return text;
      } catch (error) {
        if (session?.onProviderError(String(error))) return reply();
        throw error;
      }
    }

    return (text) => {
      add("user", text);
      return reply();
    };
  }

  return { engines, openChat };
}
