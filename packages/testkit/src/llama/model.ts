/** Gets a small instruct model for llama.cpp from Hugging Face, once. */
import { createWriteStream, existsSync, mkdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { REPOSITORY } from "../hosts/products.ts";
import { MODEL_FILES, writeGguf } from "./gguf.ts";

const MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct";
const FOLDER = join(REPOSITORY, "node_modules/.cache/llama");
export const ALL_LAYERS = 30;

/** A file has its name only once it is whole. */
async function ensure(name: string, write: (path: string) => void | Promise<void>): Promise<string> {
  const path = join(FOLDER, name);
  if (existsSync(path)) return path;
  mkdirSync(FOLDER, { recursive: true });
  await write(`${path}.part`);
  renameSync(`${path}.part`, path);
  return path;
}

async function download(name: string, path: string): Promise<void> {
  const url = `${process.env.HF_ENDPOINT || "https://huggingface.co"}/${MODEL}/resolve/main/${name}`;
  const response = await fetch(url);
  if (!response.ok || !response.body) throw new Error(`${url} answered ${response.status}.`);
  await pipeline(response.body, createWriteStream(path));
}

/** The path of its GGUF file. */
export async function smallModel(layers = ALL_LAYERS): Promise<string> {
  for (const name of MODEL_FILES) await ensure(name, (path) => download(name, path));
  return ensure(`smollm2-${layers}-layers.gguf`, (path) => writeGguf(FOLDER, path, layers));
}
