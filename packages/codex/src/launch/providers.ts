// The providers that the user's Codex can reach, and where each of them is.
import type { CodexConfig } from "./config.ts";

export interface Provider {
  id: string;
  /** OpenAI's own, of which Codex lets us change the address and nothing else. */
  isBuiltIn: boolean;
  /** Undefined for OpenAI's usual address. */
  baseUrl?: string;
  queryParams?: Record<string, string>;
}

const OPENAI_URLS = { apiKey: "https://api.openai.com/v1", chatGpt: "https://chatgpt.com/backend-api/codex" };

/** Where Codex would have sent the request. Without an address of the user's, that depends on how they logged in. */
export const baseUrlOf = ({ baseUrl }: Provider, hasChatGptLogin: boolean): string =>
  (baseUrl || (hasChatGptLogin ? OPENAI_URLS.chatGpt : OPENAI_URLS.apiKey)).replace(/\/+$/, "");

/** Codex finds these by itself, or signs their requests, which a change would spoil. */
const BEYOND_REACH = /^(?:ollama|lmstudio|amazon-bedrock.*|google-.*)$/;

/** Those that can go through the gateway. Each keeps its id, under which Codex files and resumes threads. */
export function providersIn({ openai_base_url, model_providers = {} }: CodexConfig): Provider[] {
  const custom = Object.entries(model_providers).flatMap(([id, { base_url, query_params, aws, project_id }]) => {
    const isSigned = aws !== undefined || project_id !== undefined;
    // On the command line a dot would begin another key.
    const isReachable = id !== "openai" && !BEYOND_REACH.test(id) && !isSigned && !/[.=]/.test(id);
    return isReachable ? { id, isBuiltIn: false, baseUrl: base_url, queryParams: query_params } : [];
  });
  return [{ id: "openai", isBuiltIn: true, baseUrl: openai_base_url }, ...custom];
}

/** Why a run with these settings and flags cannot go through the gateway, if so. */
export function obstacleTo(config: CodexConfig, flags: ReadonlySet<string> = new Set()): string | undefined {
  if (flags.has("remote") || flags.has("cloud")) return "the agent runs on another server";
  const id = flags.has("oss") ? "--oss" : (config.model_provider ?? "openai");
  if (providersIn(config).some((provider) => provider.id === id)) return undefined;
  return `${id} cannot go through the gateway. An entry in model_providers with a base_url can`;
}
