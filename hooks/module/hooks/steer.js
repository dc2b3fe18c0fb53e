// RunEcho checksum 000000000000. If you edit this file, the installer leaves it alone.
// Asks `ai-governor` which model should answer each prompt. Every rule is there, and none is here.

/**
 * @typedef {object} Host
 * @property {{run(argv: string[], options: {stdin: string}): Promise<{stdout: string}>}} process
 * @property {{id(): Promise<string>, cwd(): Promise<string>, model(): Promise<string>,
 *   usage(): Promise<{context: {tokens?: number}}>}} session
 * @property {{status(text?: string): void, log(text: string): void}} ui
 *
 * @typedef {{text: string}} Prompt
 * @typedef {{model: string, agentId?: string}} Step
 * @typedef {{model: string, from: string, maxContextTokens: number}} Switch
 *
 * @typedef {{
 *   (event: "prompt.submit", handler: ($: Host, e: Prompt, next: (e: Prompt) => unknown) => unknown): void,
 *   (event: "turn.step", handler: ($: Host, e: Step, next: (e: Step) => AsyncGenerator) => AsyncGenerator): void,
 * }} On
 */

const GOVERNOR = "@BIN_DIR@/ai-governor";

/** @type {Switch | undefined} */
let current;

/** @param {On} on */
export const register = (on) => {
  on("prompt.submit", async ($, e, next) => {
    current = undefined;
    try {
      const stdin = JSON.stringify({
        hook_event_name: "prompt.submit",
        session_id: await $.session.id(),
        cwd: await $.session.cwd(),
        model: await $.session.model(),
        usage: await $.session.usage(),
        prompt: e.text,
      });
      const { stdout } = await $.process.run([GOVERNOR, "hook", "session-governor"], { stdin });
      /** @type {{switch?: Switch, systemMessage?: string}} */
      const reply = JSON.parse(stdout || "{}");
      current = reply.switch;
      if (reply.systemMessage) $.ui.log(reply.systemMessage);
    } catch {
      // The prompt's own hook tells the user that nothing was steered.
    }
    $.ui.status(current && `${current.model} is answering`);
    return next(e);
  });

  on("turn.step", async function* ($, e, next) {
    if (!current || e.agentId) return yield* next(e);
    const { model, from, maxContextTokens } = current;
    const { context } = await $.session.usage();
    if (e.model === from && (context.tokens ?? 0) <= maxContextTokens) return yield* next({ ...e, model });
    // The context has outgrown it, or the user or a skill has chosen another model.
    current = undefined;
    $.ui.status(undefined);
    return yield* next(e);
  });
};
