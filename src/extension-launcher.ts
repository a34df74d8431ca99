// The entry point of dist/extension.js. Like launcher.ts, it runs its bundle, dist/extension.cjs, from a code cache.
import path from 'node:path';
import type * as extension from './extension';
import { compileBundle } from './util/code-cache';

export function activate(...args: Parameters<typeof extension.activate>): void {
  const bundle = compileBundle(path.join(__dirname, 'extension.cjs'), path.join(__dirname, 'code-cache'));
  const ready = (bundle.run() as typeof extension).activate(...args);
  // Not at exit: in a long-lived process, V8 discards the code of functions that only activation calls.
  void ready.then(bundle.saveCache);
}
