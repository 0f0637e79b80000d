// Asks Perfetto's own parser for one text: node perfetto_sql.js ENGINE_BUNDLE TRACE EXPRESSION
// The engine is the WebAssembly worker of Perfetto's UI. It runs here with files for a network.
const fs = require("node:fs");
const path = require("node:path");
const vm = require("node:vm");

const [bundle, trace, expression] = process.argv.slice(2);
const APPEND = 1;
const FINALIZE = 2;
const QUERY = 3;

const varint = (n) => (n < 128 ? [n] : [(n & 127) | 128, ...varint(n >>> 7)]);
const field = (number, bytes) =>
  Buffer.concat([Buffer.from([...varint(number * 8 + 2), ...varint(bytes.length)]), bytes]);
const request = (sequence, method, body = Buffer.alloc(0)) =>
  field(1, Buffer.concat([Buffer.from([8, sequence, 16, method]), body]));

const worker = {
  console,
  performance,
  crypto,
  setTimeout,
  TextDecoder,
  Uint8Array,
  WorkerGlobalScope: class {},
  location: { href: "file:///" },
  XMLHttpRequest: class {
    open(_method, name) {
      this.response = fs.readFileSync(path.join(path.dirname(bundle), path.basename(name)));
    }
    send() {}
  },
};
worker.self = worker;
vm.createContext(worker);
vm.runInContext(fs.readFileSync(bundle, "utf8"), worker);

const port = {
  postMessage(reply) {
    const answer = /<<(.*)>>/s.exec(Buffer.from(reply).toString("latin1"));
    if (answer) console.log(answer[1]);
  },
};
worker.onmessage({ data: port });

// Nothing is left to run once the engine has been compiled.
process.once("beforeExit", () => {
  const query = Buffer.from(`SELECT '<' || '<' || (${expression}) || '>>' AS answer`);
  port.onmessage({ data: request(1, APPEND, field(101, fs.readFileSync(trace))) });
  port.onmessage({ data: request(2, FINALIZE) });
  port.onmessage({ data: request(3, QUERY, field(103, field(1, query))) });
});
