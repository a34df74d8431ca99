import v8 from 'node:v8';

/**
 * Keeps WebAssembly on V8's baseline compiler. Optimising one tree-sitter grammar takes 12 MB and more CPU time than it
 * saves. V8 only warns of a flag that it does not know, whereas on Node's command line that would be an error.
 */
export function disableWasmOptimization(): void {
  v8.setFlagsFromString('--no-wasm-dynamic-tiering --no-wasm-tier-up');
  // The code cache is written at exit, and only under the flags that the process started with.
  process.prependListener('exit', () => v8.setFlagsFromString('--wasm-dynamic-tiering --wasm-tier-up'));
}
