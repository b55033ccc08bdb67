import { createConfigSchematics } from "@lmstudio/sdk";

const field = (displayName: string, hint: string): { displayName: string; hint: string } => ({ displayName, hint });

/** In each chat's sidebar. */
export const CHAT_FORM = createConfigSchematics()
  .field(
    "projectFolder",
    "string",
    field("Project folder", "Shares that project's memory and search. Empty: this chat stands alone."),
    "",
  )
  .field(
    "rounds",
    "numeric",
    { ...field("Tool rounds per reply", "The reply stops after this many."), int: true, min: 1 },
    50,
  )
  .field(
    "resultTokens",
    "numeric",
    { ...field("Tokens per tool result", "The model sees this much, and can fetch the rest."), int: true, min: 100 },
    4000,
  )
  .field(
    "replyTokens",
    "numeric",
    { ...field("Tool tokens per reply", "After this much, other plugins' tools are not run."), int: true, min: 100 },
    100_000,
  )
  .field("meter", "boolean", field("Prompt meter", "Shows how full the window is under each reply."), true)
  .build();

/** For all chats. */
export const GLOBAL_FORM = createConfigSchematics()
  .field(
    "idleSeconds",
    "numeric",
    { ...field("Idle seconds", "The wait after a reply before summaries are written."), min: 0, max: 3600 },
    5,
  )
  .field(
    "historianModel",
    "string",
    field("Model for summaries", "The identifier of a loaded model. Empty: the chat's own."),
    "",
  )
  .field(
    "thresholdPercentage",
    "numeric",
    {
      ...field("Fold at (% of the window)", "0 leaves it to the settings file, or else 65."),
      int: true,
      min: 0,
      max: 90,
    },
    0,
  )
  .build();
