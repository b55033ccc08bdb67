// The engine's program. Without SQLite it ends at once, and the mod tries the next runtime.

if (!process.versions.bun && !process.getBuiltinModule?.("node:sqlite")) process.exit(1);
await import("./engine/main.ts");

export {};
