import { stemmer } from "stemmer";
import { wordsOf } from "./text.ts";

const NEGATION = /\b(?:not|no|never|cannot|dont|avoid|stop|without)\b|\b\w+n['’]t\b/gi;
/** Words that do not tell what a sentence is about. */
const FILLERS = new Set(
  "a an the to of in on for and is are be do use always must should this that it i we you project".split(" "),
);

/** What a text is about, whether it is for or against it. */
export function stemsOf(text: string): Set<string> {
  const words = wordsOf(text.replace(NEGATION, " "));
  return new Set(words.filter((word) => !FILLERS.has(word)).map((word) => stemmer(word)));
}

export const isNegative = (text: string): boolean => text.search(NEGATION) >= 0;
