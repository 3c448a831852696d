// Makes each TCP socket a tunnel through the sandbox's proxy, where the sandbox cannot make connections
// for a program. It is a convenience, not a guard: code that goes around it has no network.
"use strict";

const childProcess = require("node:child_process");
const fs = require("node:fs");
const net = require("node:net");
const { setTimeout } = require("node:timers");

const LONGEST_PAUSE_MS = 50;

/** @param {string} url the proxy's @param {string[]} names the variables that name it to other programs */
module.exports = function tunnel(url, names) {
  passToChildren(Object.fromEntries(names.map((name) => [name, url])));
  tunnelSockets(new URL(url));
};

/** @param {Record<string, string>} variables */
function passToChildren(variables) {
  const prototype = /** @type {any} */ (childProcess.ChildProcess.prototype);
  const spawn = prototype.spawn;
  prototype.spawn = function (/** @type {{ envPairs?: string[] }} */ options) {
    const pairs = options.envPairs ?? [];
    const missing = Object.entries(variables).filter(([name]) => !pairs.some((pair) => pair.startsWith(`${name}=`)));
    return spawn.call(this, { ...options, envPairs: [...pairs, ...missing.map((entry) => entry.join("="))] });
  };

  for (const name of /** @type {const} */ (["spawnSync", "execSync", "execFileSync"])) {
    const run = /** @type {Function} */ (childProcess[name]);
    childProcess[name] = (/** @type {string} */ command, /** @type {any[]} */ ...rest) => {
      const options = rest.find((value) => value && !Array.isArray(value));
      const env = { ...variables, ...(options?.env ?? process.env) };
      return run(command, ...rest.filter(Array.isArray), { ...options, env });
    };
  }
}

/** @param {URL} proxy */
function tunnelSockets(proxy) {
  const connect = /** @type {Function} */ (net.Socket.prototype.connect);
  const login = Buffer.from(`${proxy.username}:${proxy.password}`).toString("base64");

  net.Socket.prototype.connect = function (/** @type {any[]} */ ...args) {
    const [options, listener] = Array.isArray(args[0]) ? args[0] : /** @type {any} */ (net)._normalizeArgs(args);
    const host = options.host || "localhost";
    const port = Number(options.port);
    // Node reports a bad port in its own words.
    if (options.path || !(Number.isInteger(port) && port > 0 && port < 65536)) return connect.apply(this, args);

    const toProxy = { ...options, host: proxy.hostname, port: proxy.port, localAddress: undefined, localPort: undefined };
    connect.call(this, toProxy, listener);
    // TLS checks the certificate against this name when it was given a ready socket.
    if (!net.isIP(host)) /** @type {any} */ (this)._host = host;
    beforeConnected(this, (handle) => openTunnel(handle, host, port, login));
    return this;
  };
}

/**
 * Holds back the news that the socket has connected. Until then Node neither reads nor writes, so TLS
 * and HTTP start on a clean stream.
 * @param {any} socket @param {(handle: { fd: number }) => Promise<void>} prepare
 */
function beforeConnected(socket, prepare) {
  const handle = socket._handle._parent ?? socket._handle;
  // Node calls this on the next tick.
  handle.connect = (/** @type {any} */ request, /** @type {any[]} */ ...address) => {
    delete handle.connect;
    const connected = request.oncomplete;
    request.oncomplete = (/** @type {number} */ status, /** @type {any[]} */ ...rest) => {
      const resume = () => connected.call(request, status, ...rest);
      if (status !== 0 || socket.destroyed) return resume();
      // On a tick of its own, a listener that throws is an uncaught exception, as usual.
      prepare(handle).then(
        () => process.nextTick(resume),
        (error) => socket.destroy(error),
      );
    };
    return handle.connect(request, ...address);
  };
}

/** @param {{ fd: number }} handle @param {string} host @param {number} port @param {string} login */
async function openTunnel(handle, host, port, login) {
  const name = net.isIPv6(host) ? `[${host}]` : require("node:url").domainToASCII(host) || encodeURIComponent(host);
  const target = `${name}:${port}`;
  fs.writeSync(handle.fd, `CONNECT ${target} HTTP/1.1\r\nHost: ${target}\r\nProxy-Authorization: Basic ${login}\r\n\r\n`);
  // One byte at a time, because what follows the header belongs to the socket.
  let head = "";
  while (!head.endsWith("\r\n\r\n")) head += await read(handle, 1);
  if (head.startsWith("HTTP/1.1 200")) return;
  const text = await read(handle, Number(/^content-length: *(\d+)/im.exec(head)?.[1] ?? 0));
  const code = head.startsWith("HTTP/1.1 403") ? "EACCES" : "ECONNREFUSED";
  throw Object.assign(new Error(text.toString() || head.trim()), { code, syscall: "connect", address: host, port });
}

/**
 * Polls, because the events of a TLS socket's handle go to TLS alone.
 * @param {{ fd: number }} handle @param {number} length
 */
async function read(handle, length) {
  const buffer = Buffer.alloc(length);
  for (let filled = 0, pauses = 0; filled < length; ) {
    try {
      // A closed handle has a negative `fd`, so this also ends the wait of a destroyed socket.
      const count = fs.readSync(handle.fd, buffer, filled, length - filled, null);
      if (count === 0) throw Object.assign(new Error("The sandbox's proxy hung up."), { code: "ECONNRESET" });
      filled += count;
    } catch (error) {
      if (/** @type {NodeJS.ErrnoException} */ (error).code !== "EAGAIN") throw error;
      await new Promise((resolve) => setTimeout(resolve, Math.min(++pauses / 10, LONGEST_PAUSE_MS)));
    }
  }
  return buffer;
}
