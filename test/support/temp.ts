import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const cleanUps = [];

/** Registers `cleanUp` to run after the current test, last in first out. */
export function registerCleanUp(cleanUp) {
  cleanUps.push(cleanUp);
}

export async function runCleanUps() {
  while (cleanUps.length) await cleanUps.pop()();
}

/** Creates a directory with `files` that is removed after the current test. */
export function createTempDir(files = {}) {
  const dir = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'ralph-test-')));
  registerCleanUp(() => fs.rmSync(dir, { recursive: true, force: true, maxRetries: 10 }));
  writeFiles(dir, files);
  return dir;
}

/** Writes `files` under `dir`. Null content removes the file. */
export function writeFiles(dir, files) {
  for (const [name, content] of Object.entries(files)) {
    const file = path.join(dir, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    if (content === null) fs.rmSync(file, { force: true, recursive: true });
    else fs.writeFileSync(file, content, { mode: String(content).startsWith('#!') ? 0o755 : 0o644 });
  }
}

/** Polls until `probe` returns a truthy value, and returns it. `timeoutMs` only keeps a broken test from hanging. */
export async function waitUntil(probe, description, timeoutMs = 120_000) {
  for (const deadline = Date.now() + timeoutMs; Date.now() < deadline; await sleep(25)) {
    const value = await probe();
    if (value) return value;
  }
  throw new Error(`timed out waiting for ${description}`);
}
