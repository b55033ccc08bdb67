import { stripVTControlCharacters } from "node:util";
import { formatDate, opening, redact } from "@magic-context/core/display";
import type { HeldSession } from "@magic-context/core/store";

export const describeSession = ({ id, activeAt, title }: HeldSession): string =>
  `${formatDate(activeAt)}  ${id}  ${opening(redact(stripVTControlCharacters(title)), 60)}`.trimEnd();
