export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** Bad input or a limit passed. Its message is for whoever asked, and says what to do. */
export class InputError extends Error {}

/** The host ended a background call for reasons of its own, such as quitting. The model is not at fault. */
export class Cancelled extends Error {}
