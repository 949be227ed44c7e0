// Runs the Khronos validator on every GLB in a folder, and prints its errors and warnings as JSON.
import console from "node:console";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import validator from "gltf-validator";

const WARNING = 1;
const folder = process.argv[2];
const names = readdirSync(folder).filter((name) => name.endsWith(".glb"));
const read = async (name) => new Uint8Array(readFileSync(join(folder, name)));
const issues = [];
const extensions = new Set();
for (const name of names) {
  const report = await validator.validateBytes(await read(name), { externalResourceFunction: read });
  for (const { severity, pointer, message } of report.issues.messages) {
    if (severity <= WARNING) issues.push(`${name}: ${pointer}: ${message}`);
  }
  for (const extension of report.info?.extensionsUsed ?? []) extensions.add(extension);
}
console.log(JSON.stringify({ files: names.length, issues, extensions: [...extensions] }));
