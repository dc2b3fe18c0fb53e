// RunEcho checksum 000000000000. If you edit this file, the installer leaves it alone.
// Passes a session's events to `ai-governor`, for either version of opencode. Every rule is there, and none is here.

import { spawn } from "node:child_process";

/**
 * @typedef {{binaries: string, skills: string}} Folders
 * @typedef {{providerID: string, modelID: string}} ModelName
 * @typedef {{id: string, limit: object, release_date?: string}} Model
 * @typedef {{model: ModelName, models: Model[], agent: string}} Turn
 * @typedef {{tool: string, callID: string, args?: unknown}} Call
 * @typedef {{context?: string, notice?: string, refusal?: string, halt?: string, refeed?: string,
 *   model?: ModelName, isDriven?: boolean, hasDomains?: boolean}} Answer
 *
 * @typedef {object} Session
 * @property {string} id
 * @property {Session} [root] The user's session, if this is a subagent's.
 * @property {string} [project] The folder in which it began, if it has moved since.
 * @property {object[]} messages The replies that have ended and are not passed on yet.
 * @property {Turn} [turn]
 * @property {Promise<Answer>} [start] The answer to its start or last compaction, which goes with every request.
 * @property {Promise<unknown>} [stop]
 * @property {string} [reply]
 *
 * @typedef {object} Adapter What the governor needs to know of one version of opencode.
 * @property {{version: number, directory: string, isOneRun?: boolean, home?: string}} facts These go with every event.
 * @property {Record<string, string>} guards The hook that judges each tool.
 * @property {(message: string, root: Session) => void} tell Shows a message to the user.
 * @property {(reason: string, root: Session) => void} halt Ends the turn.
 */

const BEFORE_TOOL = "tool.execute.before";
/** A shared service keeps the variables of the client that started it. One client must not switch off all later ones. */
const OFF = process.argv.includes("--service") ? "" : process.env.RUNECHO_OFF;

/** The line to `ai-governor`, for the sessions in one folder. */
export class Governor {
  /** What the guards had to say, by call. Only a result can carry it. @type {Map<string, string>} */
  #remarks = new Map();
  #hasComplained = false;
  /** Whether the data guard is to see every tool. It does until the governor has said otherwise. */
  #hasDomains = true;
  #binaries;
  #adapter;

  /**
   * @param {string} binaries
   * @param {Adapter} adapter
   */
  constructor(binaries, adapter) {
    this.#binaries = binaries;
    this.#adapter = adapter;
  }

  /**
   * Calls a hook, and acts on the notice and the halt in its answer. It never throws.
   * @type {(hook: string, session: Session, event: string, fields?: object) => Promise<Answer>}
   */
  send = async (hook, session, event, fields) => {
    const { facts, tell, halt } = this.#adapter;
    const root = session.root ?? session;
    const messages = root.messages.splice(0);
    const about = { ...facts, event, sessionID: root.id, subagent: session.root && session.id };
    try {
      const payload = { ...about, ...root.turn, messages, ...fields };
      const answer = await runHook(this.#binaries, hook, payload, root.project ?? facts.directory);
      this.#hasDomains = answer.hasDomains ?? this.#hasDomains;
      if (answer.notice) tell(answer.notice, root);
      if (answer.halt) halt(answer.halt, root);
      return answer;
    } catch (error) {
      root.messages.unshift(...messages);
      const isGone = /** @type {{code?: string}} */ (error).code === "ENOENT";
      if (isGone && OFF === "1") return {};
      const message = isGone
        ? `RunEcho's binaries are gone from ${this.#binaries}, so this call cannot be judged. To reinstall it, run ` +
          "its `install.sh` again. To remove it, delete `plugins/runecho.js` in opencode's configuration folder."
        : `RunEcho's ${hook} hook failed: ${error}. \`ai-governor doctor\` may tell more.`;
      if (!this.#hasComplained) tell(message, root);
      this.#hasComplained = true;
      // A guard that fails must not pass for consent.
      return event === BEFORE_TOOL ? { refusal: message } : {};
    }
  };

  /**
   * Has a tool call judged, and throws if it is refused.
   * @type {(session: Session, call: Call) => Promise<void>}
   */
  judge = async (session, call) => {
    const { guards } = this.#adapter;
    const hasOwnGuard = Object.hasOwn(guards, call.tool);
    if (!hasOwnGuard && !this.#hasDomains) return;
    const answer = await this.send(hasOwnGuard ? guards[call.tool] : "data-guard", session, BEFORE_TOOL, call);
    if (answer.refusal) throw new Error(answer.refusal);
    if (answer.context) this.#remarks.set(call.callID, paragraphs(this.#remarks.get(call.callID), answer.context));
  };

  /**
   * Reports a call that has ended, and returns the text to add to its result.
   * @type {(session: Session, call: Call & {text?: string, exit?: number, hasFailed?: boolean}) => Promise<string>}
   */
  report = async (session, call) => {
    const answer = await this.send("context-pressure", session, "tool.execute.after", call);
    const remarks = this.#remarks.get(call.callID);
    this.#remarks.delete(call.callID);
    return paragraphs(remarks, answer.context);
  };

  /**
   * Returns the model that a subagent is to get, if it is not the one in its `turn`.
   * @type {(session: Session, turn: Turn, text: string) => Promise<ModelName | undefined>}
   */
  modelForSubagent = async (session, turn, text) => {
    const fields = { ...turn, text, parentModel: session.root?.turn?.model };
    return (await this.send("model-enforcer", session, "chat.message", fields)).model;
  };
}

/**
 * Joins the texts that are not empty.
 * @param {(string | undefined)[]} texts
 */
export const paragraphs = (...texts) => texts.filter(Boolean).join("\n\n");

/** @type {(binaries: string, hook: string, payload: object, project: string) => Promise<Answer>} */
const runHook = (binaries, hook, payload, project) =>
  new Promise((resolve, reject) => {
    const env = { ...process.env, RUNECHO_OFF: OFF, CLAUDE_PROJECT_DIR: project, CLAUDE_PID: `${process.pid}` };
    const child = spawn(`${binaries}/ai-governor`, ["hook", hook, "--host=opencode"], { env });
    let stdout = "";
    child.stdout.setEncoding("utf8").on("data", (text) => {
      stdout += text;
    });
    child.stderr.resume();
    child.on("error", reject).on("close", (code) => {
      try {
        resolve(JSON.parse(stdout));
      } catch {
        reject(new Error(`it gave no answer (exit ${code})`));
      }
    });
    child.stdin.on("error", () => {}).end(JSON.stringify(payload));
  });
