/** What a played session shows, and what it cannot. */
import { formatPercent, formatTokens, missText, plural, promptTokensOf, sumOf } from "@magic-context/core/display";
import type { RequestRow } from "@magic-context/core/store";
import { type Finding, failure, note, ok, warning } from "../finding.ts";
import type { Played, Recorded } from "./play.ts";

const REPORT = "Please report it, with `magic-context doctor --live --issue`.";
/** A prompt keeps 6% from the window. In one so small, a chat template's own tokens count for more than that. */
const TOLERATED = { share: 0.06, tokens: 300 };
const LOGGED_REFUSAL = /refused a request \(form\); [^:]+: (.*)/;

const share = (rows: readonly RequestRow[]): string =>
  formatPercent(sumOf(rows, ({ cacheRead }) => cacheRead) / sumOf(rows, promptTokensOf));

function checkSession({ requests, calls }: Recorded): Finding {
  const paid = [...requests.filter(({ reported }) => reported), ...calls];
  const dollars = sumOf(paid, ({ cost = 0, price = 0 }) => cost * price);
  const tokens = `${formatTokens(sumOf(paid, promptTokensOf))} tokens in and ${formatTokens(sumOf(paid, ({ output }) => output))} out`;
  const price = dollars > 0 ? `$${dollars.toFixed(3)} at the listed prices` : "no price is listed";
  const spent = requests.some(({ reported }) => reported) ? `${tokens}; ${price}` : "what they used is unknown";
  const made = `${plural(requests.length, "request")} to ${requests[0]?.model} and ${plural(calls.length, "background call")}`;
  return note("live session", `${made}: ${spent}.`);
}

function checkFold({ accepted, foldedRequest, requests }: Recorded, log: readonly string[]): Finding {
  const check = "live fold";
  const words = log.map((line) => LOGGED_REFUSAL.exec(line)?.[1]).find(Boolean);
  const said = words ? ` The provider said: ${words}` : "";
  if (!accepted) {
    const wasFolded = foldedRequest !== undefined && requests.some(({ fold }) => fold);
    if (!wasFolded) return note(check, "Not known: no prompt was folded.");
    return failure(check, `No folded prompt was answered.${said}`, REPORT);
  }
  if (accepted.isPlain)
    return warning(check, `A folded prompt was refused, and its plain form accepted.${said}`, REPORT);
  if (requests.some(({ fold }) => fold === "thinking")) {
    return warning(check, "A folded prompt was accepted only without the thinking that came before the fold.", REPORT);
  }
  const parts = { thinking: accepted.thinking, "tool calls": accepted.calls };
  const namesOf = (isHeld: boolean): string[] =>
    Object.entries(parts).flatMap(([name, held]) => (Boolean(held) === isHeld ? name : []));
  const held = namesOf(true);
  const lacked = namesOf(false);
  const text = `A folded prompt${held.length > 0 ? ` with ${held.join(" and ")}` : ""} was accepted.`;
  if (lacked.length === 0) return ok(check, text);
  return note(check, `${text} Not tested: ${lacked.join(" and ")}, of which the model gave none to send back.`);
}

/** `rows` only added to the request before them, so each should have found that one in the cache. */
function checkHits(when: string, rows: readonly RequestRow[], more = ""): Finding {
  const check = "live cache";
  if (rows.length === 0) return note(check, `${when}: not known, for want of a request that could hit.${more}`);
  const missed = rows.filter(({ cacheRead, miss }) => cacheRead === 0 || miss);
  const text = `${when}: ${rows.length - missed.length} of ${plural(rows.length, "request")} hit, and ${share(rows)} of their tokens were cached.${more}`;
  if (missed.length === 0) return ok(check, text);
  const cause = missed.find(({ cold }) => cold)?.cold;
  const fix = cause
    ? `${missText(cause)}. Look for a plugin that changes each request.`
    : "Some providers cache only when they can. If it happens again, look for a plugin that changes each request.";
  return warning(check, text, fix);
}

function checkCache({ requests, foldedRequest = Number.POSITIVE_INFINITY }: Recorded): Finding[] {
  const reported = requests.filter((row) => row.reported);
  if (requests.length < 2) return [note("live cache", "Not known: a first request has nothing to hit.")];
  if (!reported.some(({ caches }) => caches)) {
    return [note("live cache", "Not known: no cached token was reported. The provider has no cache, or does not say.")];
  }
  const extending = reported.filter(({ number, fold }) => number > 1 && !fold);
  const folded = reported.find(({ number, fold }) => number >= foldedRequest && fold);
  const kept = folded ? ` The fold itself kept ${share([folded])}.` : "";
  return [
    checkHits(
      "Before the fold",
      extending.filter(({ number }) => number < foldedRequest),
    ),
    checkHits(
      "After the fold",
      extending.filter(({ number }) => number >= foldedRequest),
      kept,
    ),
  ];
}

function checkUsage({ requests }: Recorded): Finding {
  const check = "live usage";
  // Until the provider has counted one request, the size of the host's own prompt is a guess.
  const [first, ...rows] = requests.filter(({ reported }) => reported);
  if (!first) return note(check, "Not known: the provider reported no usage, so sizes and costs are our estimates.");
  const gapOf = (row: RequestRow): number => Math.abs(row.tokens - promptTokensOf(row));
  const [worst] = rows.toSorted((a, b) => gapOf(b) - gapOf(a));
  if (!worst) return note(check, "Not known: only one request had its usage reported.");
  const reported = promptTokensOf(worst);
  const figures = `Of ${plural(rows.length, "estimate")}, the furthest was ${worst.tokens} tokens against its ${reported}.`;
  if (gapOf(worst) <= Math.max(TOLERATED.tokens, reported * TOLERATED.share)) {
    return ok(check, `The provider's counts agree with ours. ${figures}`);
  }
  return warning(check, `The provider's counts differ from ours. ${figures}`, REPORT);
}

function checkHistorian({ calls }: Recorded): Finding {
  const check = "live historian";
  const own = calls.filter(({ agent, outcome }) => agent === "historian" && outcome !== "cancelled");
  const last = own.at(-1);
  if (!last) return note(check, "Not known: it made no call. It is off, lacks its model, or the session ended first.");
  if (last.outcome === "ok") {
    return ok(check, `The reply of ${last.model} parsed${own.length > 1 ? `, at call ${own.length}` : ""}.`);
  }
  const what = last.outcome === "unusable" || last.outcome === "cut-off" ? "reply that parsed" : "reply";
  const text = `${last.model} gave no ${what} in ${plural(own.length, "call")}: ${last.error}`;
  return warning(
    check,
    text,
    "Digests would stand in for summaries. Choose another historian with `magic-context setup`.",
  );
}

export function verdictOn({ recorded, log, error, discardError }: Played): Finding[] {
  const findings = error ? [failure("live session", `It ended early. ${error}`)] : [];
  if (discardError) {
    findings.push(warning("live session", `The host may still list it: ${discardError}`, "Delete it there."));
  }
  if (recorded) {
    const checks = [checkFold(recorded, log), ...checkCache(recorded), checkUsage(recorded), checkHistorian(recorded)];
    return [...findings, checkSession(recorded), ...checks];
  }
  if (error) return findings;
  const fix = "See that it is registered for all folders, and is this version: run `magic-context setup`.";
  return [...findings, failure("live session", "The host answered, but the plugin took no part.", fix)];
}
