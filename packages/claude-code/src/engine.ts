// The engine's program. Without SQLite it ends at once, and the mod tries the next runtime.

const isNode = !process.versions.bun;
if (isNode && !process.getBuiltinModule?.("node:sqlite")) process.exit(1);

// The host's launch waits for this process.
const modules = isNode ? process.getBuiltinModule("node:module") : undefined;
modules?.enableCompileCache();
await import("./engine/main.ts");
// The host may end the process with no time to write the cache.
setTimeout(() => modules?.flushCompileCache()).unref();

export {};
