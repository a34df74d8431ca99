import v8 from 'node:v8';
import vm from 'node:vm';

const COLLECT_EVERY_BYTES = 2 * 2 ** 20;

type Collect = (options: { type: 'minor' | 'major' }) => void;

let collect: Collect | undefined;
let uncollectedBytes = 0;

function collectGarbage(type: 'minor' | 'major'): void {
  if (!collect) {
    v8.setFlagsFromString('--expose-gc');
    collect = vm.runInNewContext('globalThis.gc ?? (() => {})') as Collect;
    // The code cache is written only under the flags that the process started with.
    v8.setFlagsFromString('--no-expose-gc');
  }
  collect({ type });
}

/**
 * Each chunk from a pipe is a new buffer outside V8's heap, and V8 lets tens of megabytes of them accumulate before it
 * collects. A periodic minor collection takes well under a millisecond and keeps memory flat.
 */
export function trackAllocation(bytes: number): void {
  uncollectedBytes += bytes;
  if (uncollectedBytes < COLLECT_EVERY_BYTES) return;
  uncollectedBytes = 0;
  collectGarbage('minor');
}

/**
 * Frees what earlier large data left, and makes V8 collect garbage sooner than it grows the heap. This costs speed, so
 * call it only for large data.
 */
export function limitHeapGrowth(): void {
  v8.setFlagsFromString('--semi-space-growth-factor=1');
  v8.setFlagsFromString('--optimize-for-size');
  collectGarbage('major');
}
