// RunEcho checksum 000000000000. If you edit this file, the installer leaves it alone.
// Connects the hooks of opencode 2 to the governor. The host sets the plugin up once for each folder that it serves.

import { randomUUID } from "node:crypto";
import { homedir } from "node:os";
import { delimiter } from "node:path";
import { CHANNEL } from "./channel.js";
import { Governor, paragraphs } from "./governor.js";
import { readSkills } from "./skills.js";

/**
 * @import {Folders, ModelName, Session as AnySession, Turn} from "./governor.js"
 * @import {Skill} from "./skills.js"
 * @typedef {{providerID: string, id: string, variant?: string}} ModelRef
 * @typedef {{input: number, output: number, reasoning: number, cache: {read: number, write: number}}} Tokens
 * @typedef {{cost: number, tokens: Tokens}} Usage
 * @typedef {Usage & {parentID?: string, agent?: string, model?: ModelRef}} SessionInfo
 * @typedef {{type: string, text?: string}} Part
 * @typedef {{sessionID: string}} Ref
 * @typedef {Ref & {model: ModelRef, agent: string, system: Part[]}} Request
 * @typedef {{command?: string, sessionID?: string, model?: string, prompt?: string}} Input
 * @typedef {Ref & {tool: string, id: string, input: Input}} Call
 * @typedef {{content?: string | Part[], metadata?: {exit?: number}}} Result
 * @typedef {{type: string, data: Partial<Usage> & {sessionID?: string, assistantMessageID?: string,
 *   model?: ModelRef, text?: string, mark?: string}}} Event
 *
 * @typedef {object} Host
 * @property {{directory: string}} location
 * @property {{list(): Promise<{data: {id: string, model?: ModelRef}[]}>}} agent
 * @property {{subscribe(): AsyncIterable<Event>}} event
 * @property {{list(): Promise<{data: (ModelRef & {limit: object, time: {released: number}})[]}>,
 *   default(): Promise<{data?: ModelRef}>}} model
 * @property {{transform(edit: (servers: Map<string, object>) => void): Promise<unknown>}} mcp
 * @property {{transform(edit: (skills: {get(id: string): unknown, add(skill: Skill): void}) => void): Promise<unknown>}} skill
 * @property {{register(channel: object, methods: object):
 *   Promise<{events: {emit(name: string, data: object): Promise<void>}}>}} rpc
 * @property {{get(key: string): Promise<string | undefined>, set(key: string, value: string): Promise<void>}} storage
 * @property {Hooks & {get(ref: Ref): Promise<SessionInfo>, switchModel(to: Ref & {model: ModelRef}): Promise<void>,
 *   synthetic(message: Ref & {text: string, description?: string, resume?: boolean}): Promise<unknown>}} session
 * @property {Hooks} tool
 * @property {Hooks} shell
 * @typedef {{hook(name: string, callback: (input: never) => unknown): Promise<unknown>}} Hooks
 *
 * @typedef {object} Progress How a session stands.
 * @property {Usage} counted What it has used, as far as the governor has been or is about to be told.
 * @property {string} [replyModel] The model of its latest reply.
 * @property {string} [sideModel] The model of its latest title or summary.
 * @property {{from: ModelRef, to: ModelName}} [steering] The switch of models to undo when the turn ends.
 * @property {string} [halt] Why it may send no request before the next prompt.
 * @property {string} [untold] What is to go with the next result or prompt.
 * @property {boolean} [isInTurn]
 * @property {boolean} [hasBackgroundWork]
 * @typedef {AnySession & Progress & {root?: Session}} Session
 */

const GUARDS = {
  shell: "destructive-bash-guard",
  opencode_schedule_create: "destructive-bash-guard",
  opencode_worktree_remove: "destructive-bash-guard",
  edit: "scope-guard",
  write: "scope-guard",
  patch: "scope-guard",
  experimental_image_generate: "scope-guard",
  read: "data-guard",
  grep: "data-guard",
};
/** The tool that runs a script. The calls that the script makes pass the same hooks, under the script's id. */
const SCRIPT_TOOL = "execute";
/** How long a hook waits for earlier events. They take a few milliseconds. */
const EVENT_PATIENCE_MILLISECONDS = 2000;
/** A difference in dollars that is only an error of rounding. */
const ROUNDING = 1e-9;

/**
 * Registers the hooks for one folder, and returns what the host calls when it closes that folder.
 * @param {Host} host
 * @param {Folders} folders
 */
export const serveVersion2 = async (host, folders) => {
  const plugin = new Plugin(host, folders);
  await plugin.register();
  return () => plugin.close();
};

/** The plugin in one folder. */
class Plugin {
  /** @type {Map<string, Session>} */
  #sessions = new Map();
  /** The ids of the scripts that are running. @type {Set<string>} */
  #scripts = new Set();
  /** The commands that are about to start, by call. @type {Map<string, {command?: string, rootID: string}>} */
  #commands = new Map();
  /** The prompts of the subagents whose call names a model, by call. @type {Map<string, string>} */
  #promptsWithModel = new Map();
  /** What to call when a mark comes back. @type {Map<string | undefined, () => void>} */
  #marks = new Map();
  /** @type {(name: string, data: object) => Promise<void>} */
  #emit = async () => {};
  #host;
  #folders;
  #governor;

  /**
   * @param {Host} host
   * @param {Folders} folders
   */
  constructor(host, folders) {
    this.#host = host;
    this.#folders = folders;
    this.#governor = new Governor(folders.binaries, {
      facts: { version: 2, directory: host.location.directory, home: homedir() },
      guards: GUARDS,
      tell: this.#tell,
      halt: (reason, root) => Object.assign(root, { halt: reason }),
    });
  }

  async register() {
    const { session, tool, shell, mcp, skill, rpc } = this.#host;
    const methods = { status: async () => ({ isLoaded: true }), leave: () => this.#endLeftSession().then(() => ({})) };
    this.#emit = (await rpc.register(CHANNEL, methods)).events.emit;
    this.#followEvents().catch((error) => console.error(`RunEcho no longer sees events: ${error}`));
    await tool.hook("execute.before", this.#beforeTool);
    await tool.hook("execute.after", this.#afterTool);
    await shell.hook("create.before", this.#beforeShell);
    await session.hook("prompt", this.#beforePrompt);
    await session.hook("context", this.#beforeRequest);
    await session.hook("title", this.#beforeSideRequest);
    await session.hook("compaction", this.#beforeCompaction);
    await session.hook("experimental.idle", this.#beforeIdle);
    await mcp.transform((servers) => {
      const command = [`${this.#folders.binaries}/ai-mcp-server`];
      if (!servers.get("runecho")) servers.set("runecho", { type: "local", command });
    });
    const ownSkills = await readSkills(this.#folders.skills);
    await skill.transform((skills) => {
      for (const own of ownSkills) if (!skills.get(own.id)) skills.add(own);
    });
  }

  async close() {
    for (const session of this.#sessions.values()) await this.#end(session);
  }

  /** @param {Ref & {prompt: {text: string}}} input */
  #beforePrompt = async ({ sessionID, prompt: { text } }) => {
    const session = await this.#open(sessionID);
    await this.#catchUp();
    await session.stop;
    const info = await this.#host.session.get({ sessionID });
    // The default agent is the first.
    const agent = (await this.#host.agent.list()).data.find(({ id }) => !info.agent || id === info.agent);
    const model = info.model ?? agent?.model ?? (await this.#host.model.default()).data;
    // The host refuses the prompt itself.
    if (!model) return;
    const turn = await this.#describeTurn(model, agent?.id ?? "");
    if (session.root) {
      if ([...this.#promptsWithModel.values()].some((prompt) => text.includes(prompt))) return;
      await this.#switchModel(session, await this.#governor.modelForSubagent(session, turn, text));
      return;
    }
    const joinsTurn = session.isInTurn;
    session.isInTurn = true;
    if (!joinsTurn) session.turn = turn;
    await this.#start(session, info.tokens.output > 0 ? "resume" : "session.created");
    session.halt = undefined;
    if (!joinsTurn) {
      const to = (await this.#governor.send("session-governor", session, "steer", { text })).model;
      if (to) session.steering = { from: model, to };
      await this.#switchModel(session, to);
    }
    const { context, refusal } = await this.#governor.send("session-governor", session, "chat.message", { text });
    // An error from this hook would reach the user without its text.
    if (refusal) session.halt = refusal;
    const news = paragraphs(takeUntold(session), context);
    if (news) await this.#host.session.synthetic({ sessionID, text: news, resume: false });
  };

  /** @param {Request} request */
  #beforeRequest = async ({ sessionID, model, agent, system }) => {
    const session = await this.#open(sessionID);
    const root = session.root ?? session;
    await this.#catchUp();
    await root.stop;
    session.isInTurn = true;
    if (!session.root) {
      // No prompt comes first if the host has woken or moved the session, or has loaded the plugin anew.
      session.turn = { ...(session.turn ?? (await this.#describeTurn(model, agent))), agent };
      const { context } = await this.#start(session, "resume");
      if (context) system.push({ type: "text", text: context });
    }
    await this.#checkBudget(session);
  };

  /** @param {Request} request */
  #beforeSideRequest = async ({ sessionID, model }) => {
    const session = await this.#open(sessionID);
    session.sideModel = model.id;
    throwIfHalted(session);
  };

  /** @param {Request} request */
  #beforeCompaction = async (request) => {
    await this.#beforeSideRequest(request);
    await this.#catchUp();
    const session = await this.#open(request.sessionID);
    const { context } = await this.#governor.send("pre-compact-snapshot", session, "compacting");
    if (context) request.system.push({ type: "text", text: context });
  };

  /** @param {Call} call */
  #beforeTool = async ({ sessionID, tool, id, input }) => {
    const session = await this.#open(sessionID);
    const root = session.root ?? session;
    throwIfHalted(session);
    await this.#governor.judge(session, { tool, callID: id, args: input });
    if (tool === SCRIPT_TOOL) this.#scripts.add(id);
    if (tool === "shell") this.#commands.set(id, { command: input.command, rootID: root.id });
    if (tool === "subagent" && input.model) this.#promptsWithModel.set(id, input.prompt ?? "");
    if (tool === "opencode_session_move") {
      // The agent must not leave the project's rules behind by moving elsewhere.
      await this.#host.storage.set(
        projectKey(input.sessionID ?? sessionID),
        root.project ?? this.#host.location.directory,
      );
    }
  };

  /** @param {Call & {result?: Result}} call */
  #afterTool = async (call) => {
    const { sessionID, tool, id, input, result } = call;
    this.#commands.delete(id);
    this.#promptsWithModel.delete(id);
    // The model sees only the script's own result.
    if (tool !== SCRIPT_TOOL && this.#scripts.has(id)) return;
    this.#scripts.delete(id);
    const session = await this.#open(sessionID);
    const content = result?.content ?? [];
    const parts = typeof content === "string" ? [{ type: "text", text: content }] : content;
    const text = parts.map((part) => part.text ?? "").join("\n");
    const ending = { text, exit: result?.metadata?.exit, hasFailed: !result };
    const context = await this.#governor.report(session, { tool, callID: id, args: input, ...ending });
    session.untold = paragraphs(session.untold, context);
    if (session.untold && parts.length > 0) {
      call.result = { ...result, content: [...parts, { type: "text", text: takeUntold(session) }] };
    }
  };

  /** @param {{command: string, env: Record<string, string | undefined>}} shell */
  #beforeShell = ({ command, env }) => {
    env.PATH = `${env.PATH ?? process.env.PATH}${delimiter}${this.#folders.binaries}`;
    // This hook is not told the session, so the call is known by its command.
    for (const [id, call] of this.#commands) {
      if (call.command !== command) continue;
      env.RUNECHO_SESSION_ID = call.rootID;
      this.#commands.delete(id);
      return;
    }
  };

  /** @param {Ref & {background: {kind: string}[]}} input */
  #beforeIdle = async ({ sessionID, background }) => {
    const session = await this.#open(sessionID);
    await this.#catchUp();
    session.hasBackgroundWork = background.length > 0;
    const refeed = await this.#stop(session, { awaitsSubagent: background.some(({ kind }) => kind === "subagent") });
    if (refeed) await this.#host.session.synthetic({ sessionID, text: refeed, description: "RunEcho: not done yet" });
  };

  /** Takes note of the events of this folder's sessions. The host sends those of all folders. */
  async #followEvents() {
    for await (const { type, data } of this.#host.event.subscribe()) {
      if (type === "rpc.runecho.mark") this.#marks.get(data.mark)?.();
      const session = this.#sessions.get(data?.sessionID ?? "");
      if (!session) continue;
      if (type === "session.step.started") session.replyModel = data.model?.id;
      if (type === "session.text.ended") session.reply = data.text;
      if ((type === "session.step.ended" || type === "session.step.failed") && data.tokens) {
        const reply = { id: data.assistantMessageID, modelID: session.replyModel };
        count(session, reply, { cost: data.cost ?? 0, tokens: data.tokens });
      }
      if (type === "session.compaction.ended" && !session.root) {
        session.start = this.#governor.send("constraint-reinjector", session, "session.compacted");
      }
      if (type === "session.execution.failed" || type === "session.execution.interrupted") {
        session.stop = this.#stop(session, { wasCutOff: true }).catch((error) =>
          this.#tell(`RunEcho: ${error}`, session),
        );
      }
      if (type === "session.moved" || type === "session.deleted") {
        this.#sessions.delete(session.id);
        this.#letGo(session, type).catch((error) => this.#tell(`RunEcho: ${error}`, session));
      }
    }
  }

  /** Waits for the events that the host has already published. It calls a hook without waiting for them. */
  async #catchUp() {
    const mark = randomUUID();
    let timer;
    const arrival = new Promise((resolve) => {
      this.#marks.set(mark, () => resolve(undefined));
      timer = setTimeout(resolve, EVENT_PATIENCE_MILLISECONDS);
    });
    await this.#emit("mark", { mark });
    await arrival;
    clearTimeout(timer);
    this.#marks.delete(mark);
  }

  /** @type {(id: string) => Promise<Session>} */
  #open = async (id) => {
    if (!this.#sessions.has(id)) {
      const { parentID, cost, tokens } = await this.#host.session.get({ sessionID: id });
      const parent = parentID ? await this.#open(parentID) : undefined;
      const project = await this.#host.storage.get(projectKey(id));
      const session = { id, root: parent?.root ?? parent, project, messages: [], counted: { cost, tokens } };
      if (!this.#sessions.has(id)) this.#sessions.set(id, session);
    }
    return /** @type {Session} */ (this.#sessions.get(id));
  };

  /** @type {(session: Session, event: string) => NonNullable<Session["start"]>} */
  #start = (session, event) => {
    session.start ??= this.#governor.send("constraint-reinjector", session, event);
    return session.start;
  };

  /**
   * Reports what has been spent since the last request, and throws if the session may not go on.
   * @param {Session} session
   */
  async #checkBudget(session) {
    throwIfHalted(session);
    await this.#countSideRequests(session);
    const { context } = await this.#governor.send("context-pressure", session, "request");
    session.untold = paragraphs(session.untold, context);
    throwIfHalted(session);
  }

  /**
   * Counts titles and summaries, which show only in the session's total. No reply may be under way.
   * @param {Session} session
   */
  async #countSideRequests(session) {
    const rest = add(await this.#host.session.get({ sessionID: session.id }), session.counted, -1);
    if (Math.abs(rest.cost) > ROUNDING || rest.tokens.output > 0) {
      count(session, { id: randomUUID(), modelID: session.sideModel ?? session.replyModel, summary: true }, rest);
    }
  }

  /**
   * Ends a turn, and returns the prompt with which the agent is to go on, if there is one.
   * @param {Session} session
   * @param {{wasCutOff?: boolean, awaitsSubagent?: boolean}} ending
   */
  async #stop(session, ending) {
    await this.#countSideRequests(session);
    if (session.root) return undefined;
    const { refeed } = await this.#governor.send("stop-checkpoint", session, "session.idle", {
      ...ending,
      text: session.reply,
    });
    session.reply = undefined;
    if (refeed) return refeed;
    session.isInTurn = false;
    await this.#undoSteering(session);
    return undefined;
  }

  /**
   * Ends the session of a terminal interface that has closed. The server is not told which that was, and an end
   * frees the session's task. So where there are several, they all stay open.
   */
  async #endLeftSession() {
    const [session, ...others] = [...this.#sessions.values()].filter(({ start }) => start);
    if (!session || others.length > 0) return;
    await session.stop;
    if (!session.isInTurn && !session.hasBackgroundWork) await this.#end(session);
  }

  /**
   * Has the session's handoff written. A later prompt resumes it.
   * @param {Session} session
   */
  async #end(session) {
    await session.stop;
    if (!session.start) return;
    session.start = undefined;
    // The host may have deleted the session, or be too far into its shutdown to answer.
    await Promise.allSettled([this.#countSideRequests(session), this.#undoSteering(session)]);
    await this.#governor.send("session-end", session, "dispose");
  }

  /**
   * Gives up a session that has been deleted, or has moved to a folder with another instance of the plugin.
   * @param {Session} session
   * @param {string} event
   */
  async #letGo(session, event) {
    if (event === "session.deleted") return this.#end(session);
    await this.#undoSteering(session);
    await this.#governor.send("context-pressure", session, event);
  }

  /** @type {(model: ModelRef, agent: string) => Promise<Turn>} */
  #describeTurn = async ({ providerID, id: modelID }, agent) => {
    const offered = (await this.#host.model.list()).data.filter((model) => model.providerID === providerID);
    const models = offered.map(({ id, limit, time }) => ({
      id,
      limit,
      release_date: new Date(time.released).toJSON(),
    }));
    return { model: { providerID, modelID }, models, agent };
  };

  /**
   * @param {Session} session
   * @param {ModelName} [to]
   */
  async #switchModel(session, to) {
    if (!to) return;
    await this.#host.session.switchModel({
      sessionID: session.id,
      model: { providerID: to.providerID, id: to.modelID },
    });
  }

  /**
   * Gives the session its own model back, unless the user has chosen another since.
   * @param {Session} session
   */
  async #undoSteering(session) {
    const { id: sessionID, steering } = session;
    if (!steering) return;
    session.steering = undefined;
    const { model } = await this.#host.session.get({ sessionID });
    if (model?.id === steering.to.modelID) await this.#host.session.switchModel({ sessionID, model: steering.from });
  }

  /** @type {(message: string, root: AnySession) => void} */
  #tell = (message, root) => {
    console.error(message);
    this.#emit("notice", { message, sessionID: root.id }).catch(() => {});
  };
}

/**
 * Throws if the governor has ended the turn. The host shows the error, and sends no request.
 * @param {Session} session
 */
const throwIfHalted = (session) => {
  const { halt } = session.root ?? session;
  if (halt) throw new Error(halt);
};

/** @param {Session} session */
const takeUntold = (session) => {
  const { untold } = session;
  session.untold = undefined;
  return untold;
};

/** @param {string} sessionID */
const projectKey = (sessionID) => `project/${sessionID}`;

/** @type {(session: Session, message: object, usage: Usage) => void} */
const count = (session, message, usage) => {
  session.counted = add(session.counted, usage);
  (session.root ?? session).messages.push({ ...message, ...usage, sessionID: session.id });
};

/**
 * Returns the sum of two usages or, with a `sign` of -1, their difference. No count of tokens is negative.
 * @type {(first: Usage, second: Usage, sign?: number) => Usage}
 */
const add = (first, second, sign = 1) => {
  /** @param {(tokens: Tokens) => number} of */
  const sum = (of) => Math.max(0, of(first.tokens) + sign * of(second.tokens));
  const cache = { read: sum((it) => it.cache.read), write: sum((it) => it.cache.write) };
  const tokens = {
    input: sum((it) => it.input),
    output: sum((it) => it.output),
    reasoning: sum((it) => it.reasoning),
    cache,
  };
  return { cost: first.cost + sign * second.cost, tokens };
};
