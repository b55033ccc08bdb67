import type { HostTools } from "@magic-context/core";
import { InputError } from "@magic-context/core/display";
import type { SearchOwner } from "@magic-context/core/search";
import type { Env } from "@magic-context/core/settings";
import * as z from "zod/mini";

export interface Workspace extends SearchOwner {
  env: Env;
  /** Reads a session's calls as its host's adapter does, so that what is shown is what was sent. */
  toolsOfHost(host: string): HostTools;
}

/** What an action tells the user, and what undoes it. */
export interface Outcome {
  message: string;
  undo?: { project: string; batch: number };
}

export interface Route<Input = unknown, Output = unknown> {
  /** Only a type, from which the web app learns what to send. */
  input?: Input;
  run(input: unknown, workspace: Workspace): Promise<Output>;
}

/** A tag, or a place in a list. */
export const POSITION = z.pipe(z.coerce.number(), z.int().check(z.positive()));

/** A query or an action, whose input is checked first. A InputError from it is shown to the user. */
export function route<Shape extends z.core.$ZodShape, Output>(
  shape: Shape,
  handle: (input: z.output<z.ZodMiniObject<Shape>>, workspace: Workspace) => Output | Promise<Output>,
): Route<z.input<z.ZodMiniObject<Shape>>, Output> {
  return {
    async run(input, workspace) {
      workspace.store.checkFormat();
      const parsed = z.object(shape).safeParse(input);
      if (parsed.success) return handle(parsed.data, workspace);
      throw new InputError(`Missing or invalid: ${parsed.error.issues.map(({ path }) => path.join(".")).join(", ")}.`);
    },
  };
}
