import { InputError } from "@magic-context/core/display";
import type { Step } from "../provider/script.ts";
import { pagesOf } from "./text.ts";

export interface Question {
  /** What the reader needs, who has seen the requests before it. */
  news: string;
  whole: string;
  toolNames: string[];
  settle(reply?: Step): void;
}

/** The requests that wait for one reader, who reads and answers them oldest first. */
export class Queue {
  #waiting: Question[] = [];
  #shown: Question | undefined;
  #unreadPages: string[] = [];
  #moreCommand: string;

  constructor(moreCommand: string) {
    this.#moreCommand = moreCommand;
  }

  get length(): number {
    return this.#waiting.length;
  }

  /** Resolves with the reader's reply, or with nothing if the host gives the request up. */
  ask(request: Omit<Question, "settle">, closed: AbortSignal): Promise<Step | undefined> {
    const { promise, resolve } = Promise.withResolvers<Step | undefined>();
    const settle = (reply?: Step): void => {
      this.#waiting = this.#waiting.filter((other) => other !== question);
      resolve(reply);
    };
    const question = { ...request, settle };
    this.#waiting.push(question);
    closed.addEventListener("abort", () => settle());
    return promise;
  }

  /** Leaves every waiting request unanswered. */
  clear(): void {
    for (const question of this.#waiting) question.settle();
  }

  /** The first page of the oldest request. */
  show(view: "news" | "whole"): string {
    const [question] = this.#waiting;
    if (!question) throw new InputError("No request is waiting.");
    this.#shown = question;
    this.#unreadPages = pagesOf(question[view]);
    return this.more();
  }

  more(): string {
    const page = this.#unreadPages.shift();
    if (page === undefined) throw new InputError("There are no more pages.");
    const left = this.#unreadPages.length;
    return left ? `${page}\n══ The request goes on. Pages left: ${left}. Run \`${this.#moreCommand}\`.` : page;
  }

  /** The request that a reply is for: the one last shown, so that none is answered unread. */
  current(): Question {
    if (this.#shown && this.#waiting.includes(this.#shown)) return this.#shown;
    const reason = this.length ? "The waiting request has not been shown yet." : "No request is waiting.";
    throw new InputError(`${reason} Nothing was sent.`);
  }
}
