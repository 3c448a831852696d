#!/usr/bin/env node
// Starts the binary from the package for this machine, which npm chose among the optional dependencies.
"use strict";

const { spawn } = require("node:child_process");
const { constants } = require("node:os");
const { isatty } = require("node:tty");

const name = `skillhost-${process.platform}-${process.arch}`;

/** @param {string} problem @returns {never} */
function fail(problem) {
  console.error(`error: ${problem}`);
  process.exit(1);
}

function binary() {
  try {
    return require.resolve(`${name}/skillhost${process.platform === "win32" ? ".exe" : ""}`);
  } catch {
    return fail(`${name} is not installed. Install that package too, and leave out --omit=optional. If there is none, build skillhost from source.`);
  }
}

const child = spawn(binary(), process.argv.slice(2), { stdio: "inherit" });
child.on("error", (error) => fail(`cannot start ${name}: ${error.message}`));
child.on("exit", (status, signal) => process.exit(signal ? 128 + constants.signals[signal] : status));
for (const signal of /** @type {const} */ (["SIGTERM", "SIGHUP"])) process.on(signal, () => child.kill(signal));
// A terminal sends Ctrl-C to both, and a second one would cut short what the first began.
process.on("SIGINT", () => [0, 1, 2].some(isatty) || child.kill("SIGINT"));
// npx dies of a signal without passing it on.
const parent = process.ppid;
if (process.env.npm_command === "exec") {
  const watch = setInterval(() => process.ppid === parent || (clearInterval(watch), child.kill()), 500);
}
