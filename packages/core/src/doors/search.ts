// Searching the archive, and keeping its index and its vectors.

export { checkEmbedding } from "../embedding/embedder.ts";
export { discardModels, findRuntime, installRuntime, isRuntimeInstalled, RUNTIME } from "../embedding/runtime.ts";
export { quantise } from "../embedding/vectors.ts";
export { syncCommits } from "../features/search/commits.ts";
export { formatHits } from "../features/search/format.ts";
export { hintFor } from "../features/search/hint.ts";
export type { Hit } from "../features/search/hits.ts";
export { indexBacklog, rebuildIndex } from "../features/search/indexer.ts";
export type { SearchOwner } from "../features/search/owner.ts";
export { matchingWords } from "../features/search/query.ts";
export type { Narrowing } from "../features/search/scope.ts";
export { Search, searchOf } from "../features/search/search.ts";
export { wordsOf } from "../features/search/terms.ts";
export { KINDS, passagesToEmbed } from "../store/passages.ts";
export type { Space } from "../store/vectors.ts";
export { addVectors, readSpaces } from "../store/vectors.ts";
