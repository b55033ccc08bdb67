// Pi lists an extension by the name of its file, or for an index.js by that of its folder.
export { default } from "./index.ts";
