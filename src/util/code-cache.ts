// V8 compiles a function on its first call. Node's own compile cache is created before a module runs, and so lacks most
// functions. This one is created afterwards. That takes up to 50 ms and 10 MB, so it is repeated only until the cache stops
// growing, and the cache is then final.
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import v8 from 'node:v8';
import vm from 'node:vm';
import { crc32 } from 'node:zlib';

const CHECKSUM_BYTES = 4;
/** A shorter process has called few functions, so it does not try to extend an existing cache. */
const MIN_UPTIME_SECONDS = 1;
const MIN_GROWTH_FACTOR = 1.05;

const getFinalPath = (cachePath: string): string => `${cachePath}-final`;

/** The checksum covers the source too: V8 compares only its length, and may crash on damaged data. */
function readCache(cachePath: string, sourceChecksum: number): Buffer | undefined {
  try {
    const content = fs.readFileSync(cachePath);
    const data = content.subarray(0, -CHECKSUM_BYTES);
    return content.readUInt32BE(data.length) === crc32(data, sourceChecksum) ? data : undefined;
  } catch {
    return undefined;
  }
}

/** A write that is concurrent or incomplete leaves a wrong checksum, so it need not be atomic. */
function updateCache(cachePath: string, sourceChecksum: number, script: vm.Script, cachedBytes: number): void {
  try {
    // Not recursive, so that a package that was uninstalled meanwhile is not recreated.
    if (!fs.existsSync(path.dirname(cachePath))) fs.mkdirSync(path.dirname(cachePath));
    const data = script.createCachedData();
    if (data.length < cachedBytes * MIN_GROWTH_FACTOR) return fs.renameSync(cachePath, getFinalPath(cachePath));
    const checksum = Buffer.alloc(CHECKSUM_BYTES);
    checksum.writeUInt32BE(crc32(data, sourceChecksum));
    fs.writeFileSync(cachePath, Buffer.concat([data, checksum]));
  } catch {
    // In a read-only installation, each process compiles the bundle.
  }
}

interface CompiledBundle {
  isCached: boolean;
  /** Runs the bundle, and returns its exports. */
  run: () => unknown;
  /** Caches every function that has been called so far, unless the cache is final. */
  saveCache: () => void;
}

/** Compiles the CommonJS bundle at `bundlePath`, which must not use `import()`. */
export function compileBundle(bundlePath: string, cacheDirectory: string): CompiledBundle {
  const source = fs.readFileSync(bundlePath);
  const sourceChecksum = crc32(source);
  // Identifies V8's version and flags. The editor and the CLI start the runner with different versions.
  const versionTag = v8.cachedDataVersionTag();
  const cachePath = path.join(cacheDirectory, `${path.basename(bundlePath)}-${versionTag}`);
  const finalData = readCache(getFinalPath(cachePath), sourceChecksum);
  const cachedData = finalData ?? readCache(cachePath, sourceChecksum);
  const script = new vm.Script(
    `(function (exports, require, module, __filename, __dirname) {${source.toString()}\n})`,
    {
      filename: bundlePath,
      cachedData,
    },
  );
  return {
    isCached: cachedData !== undefined,
    run(): unknown {
      const evaluate = script.runInThisContext() as (...args: unknown[]) => void;
      const bundleModule = { exports: {} };
      evaluate(bundleModule.exports, createRequire(bundlePath), bundleModule, bundlePath, path.dirname(bundlePath));
      return bundleModule.exports;
    },
    saveCache(): void {
      // The next process would reject a cache that was created under other flags.
      if (finalData || v8.cachedDataVersionTag() !== versionTag) return;
      updateCache(cachePath, sourceChecksum, script, cachedData?.length ?? 0);
    },
  };
}

/** Runs a bundle that is the whole program, and saves its cache at exit. */
export function runWithCodeCache(bundlePath: string, cacheDirectory: string): void {
  const { isCached, run, saveCache } = compileBundle(bundlePath, cacheDirectory);
  process.on('exit', () => {
    if (!isCached || process.uptime() >= MIN_UPTIME_SECONDS) saveCache();
  });
  run();
}
