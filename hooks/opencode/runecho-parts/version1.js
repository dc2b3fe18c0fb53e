// RunEcho checksum 000000000000. If you edit this file, the installer leaves it alone.
// Connects the hooks of opencode 1 to the governor.

import { delimiter } from "node:path";
import { Governor } from "./governor.js";

/**
 * @import {Call, Folders, Model, ModelName, Session as AnySession} from "./governor.js"
 * @typedef {AnySession & {wasCutOff?: boolean, isDriven?: boolean}} Session
 * @typedef {{id?: string, type: string, text?: string, synthetic?: boolean, sessionID?: string, messageID?: string}} Part
 * @typedef {{id: string, sessionID: string, role: string, time: {completed?: number}}} Message
 * @typedef {{output?: string, content?: Part[], metadata?: {exit?: number}}} Result
 * @typedef {{path: {id: string}}} Ref
 * @typedef {{client: Client, directory: string}} Host
 *
 * @typedef {object} Client
 * @property {{providers(): Promise<{data?: {providers: {id: string, models: Record<string, Model>}[]}}>}} config
 * @property {{get(ref: Ref): Promise<{data?: {parentID?: string}}>, abort(ref: Ref): Promise<unknown>,
 *   promptAsync(ref: Ref & {body: object}): Promise<unknown>}} session
 * @property {{showToast(toast: {body: object}): Promise<unknown>}} tui
 */

const GUARDS = {
  bash: "destructive-bash-guard",
  edit: "scope-guard",
  write: "scope-guard",
  multiedit: "scope-guard",
  apply_patch: "scope-guard",
  read: "data-guard",
  grep: "data-guard",
};
const IS_ONE_RUN = process.argv[2] === "run";

/**
 * Returns the hooks for one folder.
 * @param {Host} host
 * @param {Folders} folders
 */
export const serveVersion1 = async ({ client, directory }, folders) => {
  /** @type {Map<string, Session>} */
  const sessions = new Map();
  const created = new Set();

  /** @param {string} message */
  const tell = (message) => {
    if (IS_ONE_RUN) console.error(message);
    else client.tui.showToast({ body: { message, variant: "warning" } }).catch(() => {});
  };

  /** @type {(reason: string, root: Session) => void} */
  const halt = (reason, root) => {
    root.wasCutOff = true;
    tell(reason);
    client.session.abort({ path: { id: root.id } }).catch(() => {});
  };

  const facts = { version: 1, directory, isOneRun: IS_ONE_RUN };
  const { send, judge, report, modelForSubagent } = new Governor(folders.binaries, {
    facts,
    guards: GUARDS,
    tell,
    halt,
  });

  /** @type {(id: string) => Promise<Session>} */
  const open = async (id) => {
    if (!sessions.has(id)) {
      const { data } = await client.session.get({ path: { id } });
      const parent = data?.parentID ? await open(data.parentID) : undefined;
      if (!sessions.has(id)) sessions.set(id, { id, root: parent?.root ?? parent, messages: [] });
    }
    return /** @type {Session} */ (sessions.get(id));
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
      config.mcp = { runecho: { type: "local", command: [`${folders.binaries}/ai-mcp-server`] }, ...config.mcp };
      config.skills = { ...config.skills, paths: [...(config.skills?.paths ?? []), folders.skills] };
    },

    /** @type {(input: {sessionID?: string}, output: {env: Record<string, string>}) => Promise<void>} */
    "shell.env": async ({ sessionID }, { env }) => {
      env.PATH = `${env.PATH ?? process.env.PATH}${delimiter}${folders.binaries}`;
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
        message.model = (await modelForSubagent(session, turn, text)) ?? message.model;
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

    /** @type {(input: Call & {sessionID: string}, output: {args: object}) => Promise<void>} */
    "tool.execute.before": async ({ sessionID, tool, callID }, { args }) => {
      await judge(await open(sessionID), { tool, callID, args });
    },

    /** @type {(input: Call & {sessionID: string}, result: Result) => Promise<void>} */
    "tool.execute.after": async ({ sessionID, tool, callID, args }, result) => {
      const text = result.output ?? result.content?.map((part) => part.text).join("\n");
      const context = await report(await open(sessionID), { tool, callID, args, text, exit: result.metadata?.exit });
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
