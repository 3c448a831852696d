// Loads one handler.js and runs its calls. The host is on descriptor 3 or, on Windows, on two pipes. Each
// line is a JSON message, as src/local/handler/protocol.rs defines it.
"use strict";

const { AsyncLocalStorage } = require("node:async_hooks");
const fs = require("node:fs");
const net = require("node:net");
const path = require("node:path");
const util = require("node:util");

/** @typedef {{ id: number, abort: AbortController, asking: number, queue: ((value?: unknown) => void)[] }} Call */
/** @typedef {{ id?: string, title?: string, chunkSource?: string } | null | undefined} Citation */
/** @typedef {{ approved: boolean, message: string }} Outcome */
/** @typedef {{ call: number, arguments: object, runtimeArgs: object, prompt: string, user: string | null, loadOnly: boolean }} CallMessage */
/** @typedef {{ description?: string, examples?: object[], entrypoint?: { params?: object } }} Manifest */

// JSON can take six bytes for a character, and a line may have 1 MiB.
const PIECE_CHARS = 100_000;
const LINE_BYTES = 1_000_000;
// Below the number at which the host stops reading, since a blocked `send` could not take in the answers.
const OPEN_QUESTIONS = 16;
const EXPECTED_SHAPE = 'module.exports.runtime = { handler: async function (args) { return "text"; } };';

const entryFile = /** @type {string} */ (process.argv[2]);
const pipes = process.env.SKILLHOST_CHANNEL;
const channel = pipes ? net.connect(`${pipes}-in`, () => channel.write("\n")) : new net.Socket({ fd: 3 });
const toHost = pipes ? fs.openSync(`${pipes}-out`, "r+") : 3;
/** @type {AsyncLocalStorage<Call>} */
const currentCall = new AsyncLocalStorage();
/** @type {Set<Call>} */
const openCalls = new Set();
/** @type {Map<number, { call: Call, resolve: (outcome: Outcome) => void }>} */
const openQuestions = new Map();
let lastQuestion = 0;
/** @type {{ name: string, config: Manifest }} */
let skill;
/** What the handler keeps on `this` lasts between calls, as in AnythingLLM. @type {Record<string, any> | undefined} */
let self;

/** Half a surrogate pair, which `stringify` writes as an escape, is not valid to the host. @param {string} json */
function wellFormed(json) {
  return json.replace(/(\\\\)|\\ud[89a-f]../g, (_, backslash) => backslash ?? "\ufffd");
}

/** Writes at once, so that nothing is lost or queued up when the handler exits or loops. @param {object} message */
function send(message) {
  const line = Buffer.from(`${wellFormed(JSON.stringify(message))}\n`);
  if (line.length > LINE_BYTES) throw new RangeError("This is too large to show to the user (over 1 MB).");
  for (let sent = 0; sent < line.length; ) {
    try {
      sent += fs.writeSync(toHost, line, sent);
    } catch (error) {
      if (/** @type {NodeJS.ErrnoException} */ (error).code !== "EAGAIN") process.exit(1);
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    }
  }
}

/** @param {"thought" | "log"} type @param {unknown[]} values */
function report(type, values) {
  send({ type, call: runningCall()?.id, text: util.format(...values).slice(0, PIECE_CHARS) });
}

/** A callback of a long-lived object runs in the context of the call that made the object, which may be over. */
function runningCall() {
  const call = currentCall.getStore();
  return call && openCalls.has(call) ? call : [...openCalls].at(-1);
}

/** @param {...unknown} values */
const log = (...values) => report("log", values);
/** @param {...unknown} values */
const introspect = (...values) => report("thought", values);

/** @param {{ payload?: unknown, description?: unknown }} [request] @returns {Promise<Outcome>} */
async function requestToolApproval({ payload = {}, description = null } = {}) {
  const call = runningCall();
  if (!call) return { approved: false, message: "Tool approval is not available in this context. Operation denied." };
  if (++call.asking > OPEN_QUESTIONS) await new Promise((resolve) => call.queue.push(resolve));
  try {
    const question = ++lastQuestion;
    send({ type: "approval", call: call.id, question, payload, description: description === null ? null : String(description) });
    return await new Promise((resolve) => openQuestions.set(question, { call, resolve }));
  } finally {
    call.asking--;
    call.queue.shift()?.();
  }
}

/** Sources are for the user, not the model. @param {Citation | Citation[]} citations */
function addCitation(citations) {
  for (const citation of [citations].flat()) {
    if (!citation || typeof citation !== "object") continue;
    const place = citation.chunkSource && `(${String(citation.chunkSource).replace(/^link:\/\//, "")})`;
    introspect(["Source:", citation.title ?? citation.id, place].filter(Boolean).join(" "));
  }
}

/** @param {Call} call @param {string} text @param {boolean} ok @param {boolean} [finalAnswer] */
function finish(call, text, ok, finalAnswer = false) {
  if (!openCalls.delete(call)) return;
  for (const [id, question] of openQuestions) if (question.call === call) openQuestions.delete(id);
  let start = 0;
  while (text.length - start > PIECE_CHARS) {
    const splitsPair = (text.codePointAt(start + PIECE_CHARS - 1) ?? 0) > 0xffff;
    const end = start + PIECE_CHARS - (splitsPair ? 1 : 0);
    send({ type: "output", call: call.id, text: text.slice(start, end) });
    start = end;
  }
  send({ type: "done", call: call.id, text: text.slice(start), ok, finalAnswer });
}

/** @param {Call} call @param {unknown} error */
function fail(call, error) {
  if (!(error instanceof Error)) return finish(call, `${skill.name} failed: ${util.format("%s", error)}`, false);
  const frames = String(error.stack).split("\n");
  log(frames.filter((line) => !line.includes(__filename) && !line.includes("node:")).join("\n"));
  const cause = error.cause instanceof Error ? ` (${error.cause.message})` : "";
  finish(call, `${skill.name} failed: ${String(error).split("\nRequire stack:")[0]}${cause}`, false);
}

/** @param {unknown} result @returns {string} */
function asText(result) {
  if (typeof result === "string") return result;
  if (result === undefined || result === null) {
    log("warning: the handler returned nothing; return a string that says what happened");
    return `${skill.name} finished and returned nothing.`;
  }
  log("warning: the handler returned a value that is not a string; it is passed on as JSON");
  if (result instanceof Error || typeof result === "bigint") return JSON.stringify(String(result));
  return JSON.stringify(result) ?? String(result);
}

/** @returns {Record<string, any>} */
function load() {
  if (parseInt(process.versions.node) < 18) throw `it needs Node.js 18 or later, and this is ${process.version}`;
  const { runtime } = require(entryFile) ?? {};
  if (typeof runtime?.handler !== "function") {
    throw `${path.basename(entryFile)} does not export runtime.handler. The expected shape is:\n${EXPECTED_SHAPE}`;
  }
  return {
    name: skill.name,
    description: skill.config.description,
    examples: skill.config.examples ?? [],
    parameters: {
      $schema: "http://json-schema.org/draft-07/schema#",
      type: "object",
      properties: skill.config.entrypoint?.params ?? {},
      additionalProperties: false,
    },
    caller: "@agent",
    runtime: "docker",
    logger: log,
    introspect,
    webScraper: { getLinkContent: (/** @type {string[]} */ ...given) => require("./web-scraper.cjs").getLinkContent(...given) },
    ...runtime,
    requestToolApproval,
  };
}

/** @param {CallMessage} message */
function start(message) {
  const call = { id: message.call, abort: new AbortController(), asking: 0, queue: [] };
  const agent = {
    introspect,
    requestToolApproval,
    addCitation,
    handlerProps: { log, invocation: { prompt: message.prompt, user_id: message.user } },
    abortController: call.abort,
    skipHandleExecution: false,
  };
  openCalls.add(call);
  currentCall.run(call, async () => {
    try {
      self ??= load();
      if (message.loadOnly) return finish(call, `${skill.name} loads.`, true);
      Object.assign(self, { config: skill.config, runtimeArgs: message.runtimeArgs, super: agent });
      // Calls that overlap share `this`, but each has its own `super`.
      const view = new Proxy(self, { get: (target, key) => (key === "super" ? agent : Reflect.get(target, key)) });
      const text = asText(await view.handler(message.arguments));
      finish(call, text, true, agent.skipHandleExecution === true);
    } catch (error) {
      fail(call, error);
    }
  });
}

/** @param {string} line */
function receive(line) {
  const message = JSON.parse(line);
  if (message.type === "config") skill = message;
  if (message.type === "call") start(message);
  if (message.type === "abort") for (const call of openCalls) call.abort.abort();
  if (message.type === "answer") {
    openQuestions.get(message.question)?.resolve({ approved: message.approved, message: message.message });
    openQuestions.delete(message.question);
  }
}

/** An error that nothing awaits fails the call it came from, but not a later one. @param {unknown} error */
function strayError(error) {
  const origin = currentCall.getStore();
  if (origin && !openCalls.has(origin)) return log("error after its call had ended:", error);
  for (const call of origin ? [origin] : [...openCalls]) fail(call, error);
}

/** A package.json above the skill may say "type": "module", but a handler's own files are CommonJS. */
function loadOwnFilesAsCommonJs() {
  const standard = /** @type {(module: NodeJS.Module, file: string) => void} */ (require.extensions[".js"]);
  const skillsFolder = path.dirname(process.env.SKILL_DIR ?? entryFile);
  require.extensions[".js"] = (module, file) => {
    const bundled = path.relative(skillsFolder, file).split(path.sep).includes("node_modules");
    if (bundled || !file.endsWith(".js")) return standard(module, file);
    /** @type {any} */ (module)._compile(fs.readFileSync(file, "utf8").replace(/^\uFEFF/, ""), file);
  };
}

loadOwnFilesAsCommonJs();
Object.assign(console, { log, info: log, debug: log, warn: log, error: log });
process.on("uncaughtException", strayError).on("unhandledRejection", strayError);

let unfinished = "";
channel.setEncoding("utf8").on("data", (piece) => {
  const lines = String(piece).split("\n");
  lines[0] = unfinished + lines[0];
  unfinished = lines.pop() ?? "";
  lines.forEach(receive);
});
channel.on("close", () => process.exit());
