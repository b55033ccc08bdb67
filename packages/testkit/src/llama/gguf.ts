/** Writes a SmolLM2 model as GGUF. llama.cpp's own converter needs PyTorch, and its packages leave that script out. */
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export const MODEL_FILES = ["config.json", "tokenizer.json", "model.safetensors"];

const ALIGNMENT = 32;
const VALUE = { uint32: 4, int32: 5, float32: 6, string: 8, array: 9 };
/** A build for any processor is far slower on the model's own bfloat16. */
const FLOAT32_TENSOR = 0;
const TOKEN = { normal: 1, control: 3 };

const TENSOR_NAMES: [string, string][] = [
  ["model.embed_tokens", "token_embd"],
  ["model.norm", "output_norm"],
  ["model.layers", "blk"],
  ["input_layernorm", "attn_norm"],
  ["post_attention_layernorm", "ffn_norm"],
  ["self_attn.o_proj", "attn_output"],
  ...["q", "k", "v"].map((part): [string, string] => [`self_attn.${part}_proj`, `attn_${part}`]),
  ...["gate", "up", "down"].map((part): [string, string] => [`mlp.${part}_proj`, `ffn_${part}`]),
];

interface Tensor {
  name: string;
  /** Rows first, as safetensors has it. */
  shape: number[];
  bytes: Buffer;
}

const uint32 = (value: number): Buffer => Buffer.from(Uint32Array.of(value).buffer);
const uint64 = (value: number): Buffer => Buffer.from(BigUint64Array.of(BigInt(value)).buffer);
const string = (text: string): Buffer => Buffer.concat([uint64(Buffer.byteLength(text)), Buffer.from(text)]);
const padded = (bytes: Buffer): Buffer => Buffer.concat([bytes], Math.ceil(bytes.length / ALIGNMENT) * ALIGNMENT);

const typed = (type: number, bytes: Buffer): Buffer => Buffer.concat([uint32(type), bytes]);
const textValue = (text: string): Buffer => typed(VALUE.string, string(text));
const countValue = (count: number): Buffer => typed(VALUE.uint32, uint32(count));
const floatValue = (value: number): Buffer => typed(VALUE.float32, Buffer.from(Float32Array.of(value).buffer));
const listValue = (type: number, items: Buffer[]): Buffer =>
  typed(VALUE.array, Buffer.concat([uint32(type), uint64(items.length), ...items]));

/** Transformers rotates the two halves of a head against each other, and llama.cpp neighbouring rows. */
function interleaveHalves(bytes: Buffer, rows: number, rowsInHead: number): Buffer {
  const rowBytes = bytes.length / rows;
  const ordered = Array.from({ length: rows }, (_, row) => {
    const inHead = row % rowsInHead;
    const source = row - inHead + Math.floor(inHead / 2) + (inHead % 2) * (rowsInHead / 2);
    return bytes.subarray(source * rowBytes, (source + 1) * rowBytes);
  });
  return Buffer.concat(ordered);
}

/** A bfloat16 is the upper half of a float32. */
function widened(bytes: Buffer): Buffer {
  const wide = Buffer.alloc(bytes.length * 2);
  for (let at = 0; at < bytes.length; at += 2) wide.writeUInt16LE(bytes.readUInt16LE(at), at * 2 + 2);
  return wide;
}

function readTensors(path: string, rowsInHead: number): Tensor[] {
  const file = readFileSync(path);
  const dataStart = 8 + Number(file.readBigUInt64LE());
  const { __metadata__, ...listed } = JSON.parse(file.toString("utf8", 8, dataStart));
  type Listed = { shape: number[]; data_offsets: [number, number] };
  return Object.entries<Listed>(listed).map(([given, { shape, data_offsets }]) => {
    const name = TENSOR_NAMES.reduce((name, [theirs, ours]) => name.replace(theirs, ours), given);
    const bytes = file.subarray(...data_offsets.map((offset) => dataStart + offset));
    const ordered = /attn_[qk]\./.test(name) ? interleaveHalves(bytes, shape[0] ?? 0, rowsInHead) : bytes;
    return { name, shape, bytes: ordered };
  });
}

/** `folder` holds the `MODEL_FILES`. With only its first `layers` a model talks nonsense, but counts tokens as before. */
export function writeGguf(folder: string, path: string, layers = Number.POSITIVE_INFINITY): void {
  const readJson = (name: string) => JSON.parse(readFileSync(join(folder, name), "utf8"));
  const config = readJson("config.json");
  const { model, added_tokens } = readJson("tokenizer.json");
  const tokens = Object.entries<number>(model.vocab).sort(([, a], [, b]) => a - b);
  const special = new Set(added_tokens.map(({ id }: { id: number }) => id));
  const metadata = Object.entries({
    "general.architecture": textValue("llama"),
    "llama.context_length": countValue(config.max_position_embeddings),
    "llama.embedding_length": countValue(config.hidden_size),
    "llama.feed_forward_length": countValue(config.intermediate_size),
    "llama.block_count": countValue(Math.min(config.num_hidden_layers, layers)),
    "llama.attention.head_count": countValue(config.num_attention_heads),
    "llama.attention.head_count_kv": countValue(config.num_key_value_heads),
    "llama.attention.layer_norm_rms_epsilon": floatValue(config.rms_norm_eps),
    "llama.rope.freq_base": floatValue(config.rope_theta),
    "tokenizer.ggml.model": textValue("gpt2"),
    "tokenizer.ggml.pre": textValue("smollm"),
    "tokenizer.ggml.tokens": listValue(
      VALUE.string,
      tokens.map(([text]) => string(text)),
    ),
    "tokenizer.ggml.token_type": listValue(
      VALUE.int32,
      tokens.map(([, id]) => uint32(special.has(id) ? TOKEN.control : TOKEN.normal)),
    ),
    "tokenizer.ggml.merges": listValue(VALUE.string, model.merges.map(string)),
    "tokenizer.ggml.bos_token_id": countValue(config.bos_token_id),
    "tokenizer.ggml.eos_token_id": countValue(config.eos_token_id),
  });

  const all = readTensors(join(folder, "model.safetensors"), config.hidden_size / config.num_attention_heads);
  const tensors = all.filter(({ name }) => Number(/^blk\.(\d+)/.exec(name)?.[1] ?? 0) < layers);
  const head = [Buffer.from("GGUF"), uint32(3), uint64(tensors.length), uint64(metadata.length)];
  head.push(...metadata.flatMap(([key, value]) => [string(key), value]));
  const data: Buffer[] = [];
  let offset = 0;
  for (const { name, shape, bytes } of tensors) {
    head.push(
      string(name),
      uint32(shape.length),
      ...shape.toReversed().map(uint64),
      uint32(FLOAT32_TENSOR),
      uint64(offset),
    );
    const aligned = padded(widened(bytes));
    data.push(aligned);
    offset += aligned.length;
  }
  writeFileSync(path, Buffer.concat([padded(Buffer.concat(head)), ...data]));
}
