// RunEcho checksum 000000000000. If you edit this file, the installer leaves it alone.
// Reports the main thread to `ai-governor`, and does what it answers. Every rule is there, and none is here.

/**
 * @typedef {object} Host
 * @property {{run(argv: string[], options: {stdin: string}): Promise<{stdout: string}>}} process
 * @property {{id(): Promise<string>, cwd(): Promise<string>, model(): Promise<string>,
 *   usage(args?: {breakdown: string}): Promise<{context: {breakdown?: Breakdown}}>,
 *   info(): Promise<{transcriptPath: string}>, compact(): Promise<{skip?: string}>}} session
 * @property {{get(name: string): Promise<string | undefined>,
 *   set(name: string, value: string | undefined): Promise<unknown>}} env
 * @property {{after(ms: number, fn: () => unknown): {cancel(): void}}} clock
 * @property {{run(input: {command: string}): Promise<unknown>}} command
 * @property {{log(text: string): void,
 *   ask(question: string, options: {header: string, options: string[]}): Promise<string>}} ui
 *
 * @typedef {{rawMaxTokens: number, categories: object[]}} Breakdown
 *
 * @typedef {object} Directions
 * @property {number} [nextWindow]
 * @property {number} [laterWindow]
 * @property {number} [idleDelayMs]
 * @property {string} [idleCompaction]
 * @property {boolean} [longCache]
 * @property {{notice: string, hasHandoff: boolean}} [coldContext]
 *
 * @typedef {{origin: {kind: string}, turnId?: string}} Prompt
 * @typedef {{agent_id?: string, tool_calls: object[]}} Batch
 * @typedef {{agentId?: string}} Turn
 */
/**
 * @template Event
 * @typedef {($: Host, e: Event, next: (e: Event) => Promise<unknown>) => Promise<unknown>} Handler
 */
/**
 * @typedef {{
 *   (event: "session.start", handler: Handler<{isInteractive: boolean}>): void,
 *   (event: "prompt.submit", handler: Handler<Prompt>): void,
 *   (event: "classic.PostToolBatch", handler: Handler<Batch>): void,
 *   (event: "turn.complete", handler: Handler<Turn>): void,
 *   (event: "turn.step", handler: ($: Host, e: Turn, next: (e: Turn) => AsyncGenerator) => AsyncGenerator): void,
 * }} On
 */

const GOVERNOR = "@BIN_DIR@/ai-governor";
const SEND = "Send it here";
const START_AFRESH = "Start afresh with the handoff";

let isInteractive = false;
let hasLengthenedCache = false;
/**
 * The user's own value of the variable for the compaction window.
 * @type {string | undefined}
 */
let usersWindow;
/**
 * The window and the context's parts, as the host has them without this module.
 * @type {Breakdown | undefined}
 */
let breakdown;
/**
 * The compaction window that holds once the next request has gone out.
 * @type {number | undefined}
 */
let laterWindow;
/** @type {{cancel(): void} | undefined} */
let idleTimer;

/**
 * Reports the main thread, and sets the compaction window and the cache's lifetime as it is told.
 * @param {Host} $
 * @param {string} occasion
 * @param {object[]} [toolCalls]
 * @returns {Promise<Directions>}
 */
async function report($, occasion, toolCalls) {
  idleTimer?.cancel();
  /** @type {Directions} */
  let directions = {};
  try {
    if (!breakdown || occasion.endsWith("prompt")) {
      await setWindow($, undefined);
      breakdown = (await $.session.usage({ breakdown: "summary" })).context.breakdown;
    }
    const stdin = JSON.stringify({
      session_id: await $.session.id(),
      transcript_path: (await $.session.info()).transcriptPath,
      cwd: await $.session.cwd(),
      tool_calls: toolCalls,
      lean: {
        occasion,
        model: await $.session.model(),
        usage: await $.session.usage(),
        breakdown: { window: breakdown?.rawMaxTokens, categories: breakdown?.categories },
        has_lengthened_cache: hasLengthenedCache,
      },
    });
    const { stdout } = await $.process.run([GOVERNOR, "hook", "session-governor"], { stdin });
    /** @type {{lean?: Directions, systemMessage?: string}} */
    const reply = JSON.parse(stdout || "{}");
    directions = reply.lean ?? {};
    if (reply.systemMessage) $.ui.log(reply.systemMessage);
  } catch {
    // The host's compaction setting stands in, and `ai-governor doctor` says so.
  }
  laterWindow = directions.laterWindow;
  await setWindow($, directions.nextWindow ?? laterWindow);
  if (hasLengthenedCache !== Boolean(directions.longCache)) {
    hasLengthenedCache = !hasLengthenedCache;
    await $.env.set("CLAUDE_CODE_PROMPT_CACHE_TTL", hasLengthenedCache ? "1h" : undefined);
  }
  return directions;
}

/**
 * Sets the window within which the host keeps the context. With none, the user's own holds again.
 * @param {Host} $
 * @param {number | undefined} tokens
 */
async function setWindow($, tokens) {
  await $.env.set("CLAUDE_CODE_AUTO_COMPACT_WINDOW", tokens?.toString() ?? usersWindow);
}

/**
 * Compacts, if the user is still away and the cache is still warm.
 * @param {Host} $
 */
async function compactWhileIdle($) {
  const { idleCompaction } = await report($, "idle");
  if (!idleCompaction) return;
  try {
    if (!(await $.session.compact()).skip) $.ui.log(idleCompaction);
  } catch {
    // A turn has begun meanwhile.
  }
}

/**
 * Asks what to do with a prompt to a cold context. Returns why it is not sent, if it is not.
 *
 * The host leaves the text of such a prompt in the input box, even across `/clear`.
 * @param {Host} $
 * @param {string} notice
 * @returns {Promise<string | undefined>}
 */
async function askAboutColdContext($, notice) {
  const question = `${notice} Where should it go?`;
  const answer = await $.ui.ask(question, { header: "Cold cache", options: [SEND, START_AFRESH] }).catch(() => "");
  if (answer === SEND) return undefined;
  if (!answer) return "It is still in the input box.";
  if (answer !== START_AFRESH) return `It is still in the input box. Your answer was not sent either: ${answer}`;
  $.clock.after(0, async () => {
    await $.command.run({ command: "clear" });
    $.ui.log("RunEcho: this is a fresh session. Press Enter to send your prompt, with the handoff.");
  });
  return "It waits in the input box for the fresh session.";
}

/** @param {On} on */
export const register = (on) => {
  on("session.start", async ($, e, next) => {
    isInteractive = e.isInteractive;
    usersWindow = await $.env.get("CLAUDE_CODE_AUTO_COMPACT_WINDOW");
    return next(e);
  });

  on("prompt.submit", async ($, e, next) => {
    // A prompt that joins a running turn is no break in the work.
    if (e.turnId) return next(e);
    const isAtKeyboard = e.origin.kind === "composer";
    const { coldContext } = await report($, isAtKeyboard || e.origin.kind === "sdk" ? "typed-prompt" : "other-prompt");
    if (coldContext?.hasHandoff && isAtKeyboard) {
      const drop = await askAboutColdContext($, coldContext.notice);
      if (drop) return { drop };
    } else if (coldContext) {
      $.ui.log(coldContext.notice);
    }
    return next(e);
  });

  on("turn.step", async function* ($, e, next) {
    // The host has decided by now, and the smaller window must not hold for subagents.
    if (!e.agentId) {
      idleTimer?.cancel();
      await setWindow($, laterWindow);
    }
    return yield* next(e);
  });

  on("classic.PostToolBatch", async ($, e, next) => {
    // The command hook comes first, since it closes the tasks that a sandboxed agent has finished.
    const result = await next(e);
    if (!e.agent_id) await report($, "tools", e.tool_calls);
    return result;
  });

  on("turn.complete", async ($, e, next) => {
    if (!e.agentId) {
      const { idleDelayMs } = await report($, "end-of-turn");
      if (isInteractive && idleDelayMs !== undefined) idleTimer = $.clock.after(idleDelayMs, () => compactWhileIdle($));
    }
    return next(e);
  });
};
