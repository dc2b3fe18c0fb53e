// RunEcho checksum 000000000000. If you edit this file, the installer leaves it alone.
// Passes opencode's events to `ai-governor`, and does what it answers. Every rule is there, and none is here.

import { spawn } from "node:child_process";
import { delimiter } from "node:path";

/**
 * @typedef {{providerID: string, modelID: string}} ModelName
 * @typedef {{context?: string, notice?: string, refusal?: string, halt?: string, refeed?: string,
 *   model?: ModelName, isDriven?: boolean, hasDomains?: boolean}} Answer
 * @typedef {{id: string, limit: object, release_date?: string}} Model
 * @typedef {{id?: string, type: string, text?: string, synthetic?: boolean, sessionID?: string, messageID?: string}} Part
 * @typedef {{id: string, sessionID: string, role: string, time: {completed?: number}}} Message
 * @typedef {{sessionID: string, tool: string, callID: string, args?: object}} Call
 * @typedef {{output?: string, content?: Part[], metadata?: {exit?: number}}} Result
 * @typedef {{path: {id: string}}} Ref
 * @typedef {object} Client
 * @property {{providers(): Promise<{data?: {providers: {id: string, models: Record<string, Model>}[]}}>}} config
 * @property {{get(ref: Ref): Promise<{data?: {parentID?: string}}>, abort(ref: Ref): Promise<unknown>,
 *   promptAsync(ref: Ref & {body: object}): Promise<unknown>}} session
 * @property {{showToast(toast: {body: object}): Promise<unknown>}} tui
 *
 * @typedef {object} Session
 * @property {string} id
 * @property {Session} [root] The user's session, if this is a sub-agent's.
 * @property {Message[]} messages Finished, and not passed on yet.
 * @property {{model: ModelName, models: Model[], agent: string}} [turn]
 * @property {Promise<Answer>} [start] Its context goes with every request.
 * @property {Promise<unknown>} [stop]
 * @property {string} [reply]
 * @property {boolean} [wasCutOff]
 * @property {boolean} [isDriven]
 */

const BIN_DIR = "@BIN_DIR@";
const SKILLS_DIR = "@SKILLS_DIR@";
/** @type {Record<string, string>} */
const GUARDS = {
  bash: "destructive-bash-guard",
  edit: "scope-guard",
  write: "scope-guard",
  multiedit: "scope-guard",
  apply_patch: "scope-guard",
  read: "data-guard",
  grep: "data-guard",
};
const GONE =
  `RunEcho's binaries are gone from ${BIN_DIR}, so this call cannot be judged. To reinstall it, run its ` +
  "`install.sh` again. To remove it, delete `plugins/runecho.js` in opencode's configuration folder.";
const IS_ONE_RUN = process.argv[2] === "run";

/** @type {(hook: string, payload: object, directory: string) => Promise<Answer>} */
const govern = (hook, payload, directory) =>
  new Promise((resolve, reject) => {
    const env = { ...process.env, CLAUDE_PROJECT_DIR: directory, CLAUDE_PID: `${process.pid}` };
    const child = spawn(`${BIN_DIR}/ai-governor`, ["hook", hook, "--host=opencode"], { env });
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

/** @param {{client: Client, directory: string}} host */
export const RunEcho = async ({ client, directory }) => {
  /** @type {Map<string, Session>} */
  const sessions = new Map();
  /** What the guards had to say, by call: only a result can carry it. @type {Map<string, string>} */
  const remarks = new Map();
  const created = new Set();
  let hasComplained = false;
  let hasDomains = false;

  /** @param {string} message */
  const tell = (message) => {
    if (IS_ONE_RUN) console.error(message);
    else client.tui.showToast({ body: { message, variant: "warning" } }).catch(() => {});
  };

  /** @type {(id: string) => Promise<Session>} */
  const open = async (id) => {
    if (!sessions.has(id)) {
      const { data } = await client.session.get({ path: { id } });
      const parent = data?.parentID ? await open(data.parentID) : undefined;
      if (!sessions.has(id)) sessions.set(id, { id, root: parent?.root ?? parent, messages: [] });
    }
    return /** @type {Session} */ (sessions.get(id));
  };

  /** @type {(hook: string, session: Session, event: string, fields?: object) => Promise<Answer>} */
  const send = async (hook, session, event, fields) => {
    const root = session.root ?? session;
    const messages = root.messages.splice(0);
    const subagent = session.root && session.id;
    const about = { event, sessionID: root.id, subagent, isOneRun: IS_ONE_RUN, directory };
    try {
      const answer = await govern(hook, { ...about, ...root.turn, messages, ...fields }, directory);
      hasDomains = answer.hasDomains ?? hasDomains;
      if (answer.notice) tell(answer.notice);
      if (answer.halt) {
        root.wasCutOff = true;
        tell(answer.halt);
        client.session.abort({ path: { id: root.id } }).catch(() => {});
      }
      return answer;
    } catch (error) {
      root.messages.unshift(...messages);
      const isGone = /** @type {{code?: string}} */ (error).code === "ENOENT";
      if (isGone && process.env.RUNECHO_OFF === "1") return {};
      const message = isGone ? GONE : `RunEcho's ${hook} hook failed: ${error}. \`ai-governor doctor\` may tell more.`;
      if (!hasComplained) tell(message);
      hasComplained = true;
      // A guard that fails must not pass for consent.
      return event === "tool.execute.before" ? { refusal: message } : {};
    }
  };

  /** @param {Session} session */
  const stop = async (session) => {
    const fields = { text: session.reply, wasCutOff: session.wasCutOff };
    const { refeed, isDriven } = await send("stop-checkpoint", session, "session.idle", fields);
    session.isDriven = isDriven;
    if (!refeed) return;
    const { agent, model } = session.turn ?? {};
    const body = { agent, model, parts: [{ type: "text", text: refeed }] };
    // The prompt's own hook waits for this stop, so it is not awaited here.
    client.session.promptAsync({ path: { id: session.id }, body }).catch((error) => tell(`RunEcho: ${error}`));
  };

  return {
    /** @param {{mcp?: Record<string, object>, skills?: {paths?: string[]}}} config */
    config: async (config) => {
      config.mcp = { runecho: { type: "local", command: [`${BIN_DIR}/ai-mcp-server`] }, ...config.mcp };
      config.skills = { ...config.skills, paths: [...(config.skills?.paths ?? []), SKILLS_DIR] };
    },

    /** @type {(input: {sessionID?: string}, output: {env: Record<string, string>}) => Promise<void>} */
    "shell.env": async ({ sessionID }, { env }) => {
      env.PATH = `${env.PATH ?? process.env.PATH}${delimiter}${BIN_DIR}`;
      const session = sessionID && (await open(sessionID));
      if (session) env.RUNECHO_SESSION_ID = (session.root ?? session).id;
    },

    /**
     * @param {{sessionID: string}} input
     * @param {{message: {id: string, agent: string, model: ModelName}, parts: Part[]}} output
     */
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const session = await open(sessionID);
      await session.stop;
      const providers = (await client.config.providers()).data?.providers;
      const offered = Object.values(providers?.find(({ id }) => id === message.model.providerID)?.models ?? {});
      const models = offered.map(({ id, limit, release_date }) => ({ id, limit, release_date }));
      const turn = { model: message.model, models, agent: message.agent };
      if (session.root) {
        const text = parts.map((part) => part.text ?? "").join("\n");
        const fields = { ...turn, text, parentModel: session.root.turn?.model };
        message.model = (await send("model-enforcer", session, "chat.message", fields)).model ?? message.model;
        return;
      }
      Object.assign(session, { turn, reply: "", wasCutOff: false });
      session.start ??= send("constraint-reinjector", session, created.has(sessionID) ? "session.created" : "resume");
      await session.start;
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      const text = typed.map((part) => part.text).join("\n");
      message.model = (await send("session-governor", session, "steer", { text })).model ?? message.model;
      const { context, refusal } = await send("session-governor", session, "chat.message", { text });
      if (refusal) {
        tell(refusal);
        throw new Error(refusal);
      }
      const id = `${parts.at(-1)?.id ?? "prt_"}r`;
      if (context) parts.push({ id, sessionID, messageID: message.id, type: "text", text: context, synthetic: true });
    },

    /** @type {(input: {sessionID?: string}, output: {system: string[]}) => Promise<void>} */
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const context = (await sessions.get(sessionID ?? "")?.start)?.context;
      if (context) system.push(context);
    },

    /** @type {(input: Call, output: {args: object}) => Promise<void>} */
    "tool.execute.before": async ({ sessionID, tool, callID }, { args }) => {
      const guard = Object.hasOwn(GUARDS, tool) ? GUARDS[tool] : hasDomains && "data-guard";
      if (!guard) return;
      const answer = await send(guard, await open(sessionID), "tool.execute.before", { tool, callID, args });
      if (answer.refusal) throw new Error(answer.refusal);
      if (answer.context) remarks.set(callID, answer.context);
    },

    /** @type {(input: Call, result: Result) => Promise<void>} */
    "tool.execute.after": async ({ sessionID, tool, callID, args }, result) => {
      const text = result.output ?? result.content?.map((part) => part.text).join("\n");
      const fields = { tool, callID, args, text, exit: result.metadata?.exit };
      const answer = await send("context-pressure", await open(sessionID), "tool.execute.after", fields);
      const context = [remarks.get(callID), answer.context].filter(Boolean).join("\n\n");
      remarks.delete(callID);
      if (context && result.content) result.content.push({ type: "text", text: context });
      else if (context) result.output += `\n\n${context}`;
    },

    /** @type {(input: {sessionID: string}, output: {text: string}) => Promise<void>} */
    "experimental.text.complete": async ({ sessionID }, { text }) => {
      (await open(sessionID)).reply = text;
    },

    /** @type {(input: {sessionID: string}, output: {context: string[]}) => Promise<void>} */
    "experimental.session.compacting": async ({ sessionID }, output) => {
      const { context } = await send("pre-compact-snapshot", await open(sessionID), "compacting");
      if (context) output.context.push(context);
    },

    /** @param {{event: {type: string, properties: {sessionID?: string, info?: Message}}}} input */
    event: async ({ event: { type, properties } }) => {
      if (type === "session.created") created.add(properties.info?.id);
      const { info, sessionID = info?.sessionID } = properties;
      const session = sessions.get(sessionID ?? "");
      if (!session) return;
      if (type === "message.updated" && info?.role === "assistant" && info.time.completed) {
        (session.root ?? session).messages.push(info);
      }
      if (session.root) return;
      if (type === "session.compacted") session.start = send("constraint-reinjector", session, type);
      if (type === "session.error") session.wasCutOff = true;
      if (type === "session.idle" && session.reply !== undefined) {
        session.stop = stop(session);
        // An aborted turn goes idle twice.
        session.reply = undefined;
      }
    },

    dispose: async () => {
      for (const session of sessions.values()) {
        await session.stop;
        if (session.start && !session.isDriven) await send("session-end", session, "dispose");
      }
    },
  };
};
