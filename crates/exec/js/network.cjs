// Preloaded into every confined Node process. It is a convenience, not a guard: code that goes
// around it has no more network than before.
"use strict";

const fs = require("node:fs");
const net = require("node:net");

const PROXY_VARIABLES = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy"];
const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

const certificateFile = process.env.SKILLHOST_CA_CERTS;

// Libraries such as axios would send the proxy https:// URLs in the clear.
for (const name of PROXY_VARIABLES) delete process.env[name];
// On Linux the sandbox itself takes each connection to the host.
if (process.env.SKILLHOST_PROXY) require("./tunnel.cjs")(process.env.SKILLHOST_PROXY, PROXY_VARIABLES);

const connect = /** @type {Function} */ (net.Socket.prototype.connect);
let connectedBefore = false;

net.Socket.prototype.connect = function (/** @type {any[]} */ ...args) {
  const [options] = Array.isArray(args[0]) ? args[0] : /** @type {any} */ (net)._normalizeArgs(args);
  if (certificateFile && !connectedBefore) trustCertificates(certificateFile, this, options);
  connectedBefore = true;
  outlastFetchTimeout(this);
  return connect.apply(this, args);
};

/**
 * `fetch` gives a connection ten seconds, but the user may be reading a question. The host has time
 * limits of its own.
 * @param {any} socket
 */
function outlastFetchTimeout(socket) {
  const destroy = socket.destroy;
  socket.destroy = (/** @type {any} */ error, /** @type {any} */ callback) =>
    error?.code === "UND_ERR_CONNECT_TIMEOUT" ? socket : destroy.call(socket, error, callback);
  socket.once("connect", () => {
    socket.destroy = destroy;
    // `fetch` marks a socket that it believes it has destroyed, and would never close it.
    for (const key of Object.getOwnPropertySymbols(socket)) {
      if (key.description?.endsWith("destroyed")) delete socket[key];
    }
  });
}

/**
 * Does what NODE_EXTRA_CA_CERTS does, without its cost at every start.
 * @param {string} file @param {any} socket the first to connect @param {any} options of that socket
 */
function trustCertificates(file, socket, options) {
  const tls = require("node:tls");
  /** @type {string[] | undefined} */
  let certificates;
  const extend = (/** @type {import("node:tls").SecureContext} */ secure) => {
    certificates ??= readCertificates(file, tls.rootCertificates);
    for (const certificate of certificates) secure.context.addCACert(certificate);
    return secure;
  };
  const create = tls.createSecureContext;
  tls.createSecureContext = (settings) => (settings?.ca ? create(settings) : extend(create(settings)));
  if (socket.encrypted && !options.ca && !options.secureContext) extend(socket._handle._secureContext);
}

/**
 * The file is often a whole system bundle, and each certificate is parsed for every connection.
 * @param {string} file @param {readonly string[]} builtIn @returns {string[]} those that Node lacks
 */
function readCertificates(file, builtIn) {
  const compact = (/** @type {string} */ pem) => pem.replace(/\s/g, "");
  const known = new Set(builtIn.map(compact));
  try {
    return (fs.readFileSync(file, "latin1").match(CERTIFICATE) ?? []).filter((pem) => !known.has(compact(pem)));
  } catch (error) {
    process.emitWarning(`Ignoring the extra certificates in ${file}: ${error}`);
    return [];
  }
}
