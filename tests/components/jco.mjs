// Makes the tests' components with jco, the Bytecode Alliance's tool. `./dev test-tools` installs it.
//
//     node jco.mjs TOOLS JOB INPUT OUTPUT
//
// parse    a component's text, to binary
// script   a script, with each text component in it to (component binary ...), on the same line
// wrap     a core module for WASI preview 1, as `jco new --wasi-command` does
// imports  to the text of a core module that imports all of WASI 0.2
// world    a core module with such imports, to a command
import { readFileSync, writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const [tools, job, input, output] = process.argv.slice(2);
const packages = `${tools}/node_modules/@bytecodealliance`;
const jco = await import(pathToFileURL(`${packages}/jco-transpile/dist/wasm-tools.js`));

// The official WIT, which jco carries, as one text.
function wasiWorld() {
  const nested = ["io", "clocks", "random", "filesystem", "sockets", "cli"].map((name) => {
    const text = readFileSync(`${packages}/jco/lib/wit/builtin/0.2.12/wasi-${name}/package.wit`, "utf8");
    return text.replace(/^package (.*);/m, "package $1 {") + "}";
  });
  return ["package test:guest; world guest { include wasi:cli/command@0.2.12; }", ...nested].join("\n");
}

// Where each outermost component starts and ends.
function* components(script) {
  let start = -1, depth = 0;
  for (const token of script.matchAll(/"(?:\\.|[^"\\])*"|;;.*|\(component\b(?! instance| binary)|[()]/g)) {
    if (start < 0 && token[0] === "(component") start = token.index;
    if (start >= 0) depth += (token[0][0] === "(") - (token[0] === ")");
    if (start < 0 || depth > 0) continue;
    yield [start, token.index + 1];
    start = -1;
  }
}

async function convertScript(script) {
  let converted = "", done = 0;
  for (const [start, end] of components(script)) {
    const text = script.slice(start, end), head = text.match(/^\(component( definition)?( \$\S+)?/)[0];
    const bytes = Buffer.from(await jco.parse(text.replace(head, head.replace(" definition", ""))));
    const breaks = text.replace(/[^\n]/g, "");
    converted += `${script.slice(done, start)}${head} binary "${bytes.toString("hex").replace(/../g, "\\$&")}")${breaks}`;
    done = end;
  }
  return converted + script.slice(done);
}

const jobs = {
  parse: () => jco.parse(readFileSync(input, "utf8")),
  script: () => convertScript(readFileSync(input, "utf8")),
  wrap: () => jco.componentNew(readFileSync(input), [
    ["wasi_snapshot_preview1", readFileSync(`${packages}/jco/lib/wasi_snapshot_preview1.command.wasm`)]]),
  imports: async () => jco.print(await jco.componentEmbed({ witSource: wasiWorld(), dummy: true })),
  world: async () => jco.componentNew(await jco.componentEmbed({ witSource: wasiWorld(), binary: readFileSync(input) })),
};
writeFileSync(output, await jobs[job]());
