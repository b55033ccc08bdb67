/** The oldest Pi that the extension works in. It has `context_with_system`, `streamSimple` and `getSettings`. */
export const OLDEST_PI = "0.99.1";
