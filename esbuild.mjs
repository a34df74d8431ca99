// Builds every bundle. On a fresh clone it first installs what the build needs.
import { execSync } from 'node:child_process';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import { isDeepStrictEqual } from 'node:util';
import { compileFunction } from 'node:vm';
import { applyPlanFormats } from './build/manifest.mjs';
import { GRAMMARS, buildNotices } from './build/notices.mjs';
import { buildExtensionPage } from './build/page.mjs';

if (!fs.existsSync('node_modules/esbuild')) {
  console.error('Installing dependencies…');
  execSync('npm ci --ignore-scripts --include=dev', { stdio: ['ignore', 2, 2] });
}
const { build } = await import('esbuild');

// gray-matter loads js-yaml for its default engine, but we always pass a different engine.
const withoutJsYaml = {
  name: 'without-js-yaml',
  setup(bundler) {
    bundler.onResolve({ filter: /^js-yaml$/ }, ({ path }) => ({ path, namespace: 'unused' }));
    bundler.onLoad({ filter: /./, namespace: 'unused' }, () => ({
      contents: 'exports.safeLoad = exports.safeDump = () => {};',
    }));
  },
};

const debug = process.argv.includes('--debug');
const commonOptions = {
  bundle: true,
  minify: !debug,
  sourcemap: debug,
  metafile: true,
  outdir: 'dist',
  logLevel: 'warning',
};
const nodeOptions = {
  ...commonOptions,
  platform: 'node',
  // The Node.js of the VS Code in `engines.vscode`, which runs both the extension and the runner.
  target: 'node22',
  format: 'cjs',
  mainFields: ['module', 'main'],
  plugins: [withoutJsYaml],
  define: {
    // CommonJS has no import.meta, and fdir (a dependency of tinyglobby) passes it to createRequire at load time.
    'import.meta.url': '__filename',
    // zod reads `navigator`, and the extension host logs an error on any access to it.
    navigator: 'undefined',
  },
};
const cjsOptions = { ...nodeOptions, outExtension: { '.js': '.cjs' } };
// src/util/code-cache.ts runs these bundles as scripts, which have no `import()`.
const launchedOptions = { ...cjsOptions, supported: { 'dynamic-import': false } };

/** Bundles a module of src/ in memory, and returns its exports. */
async function loadSourceModule(entryPoint) {
  const { outputFiles } = await build({ ...nodeOptions, entryPoints: [entryPoint], sourcemap: false, write: false });
  const module = { exports: {} };
  const evaluate = compileFunction(outputFiles[0].text, ['module', 'require', '__filename']);
  evaluate(module, createRequire(import.meta.url), import.meta.filename);
  return module.exports;
}

async function writeConfigSchema() {
  const { buildConfigJsonSchema } = await loadSourceModule('src/config/json-schema.ts');
  fs.writeFileSync('dist/config.schema.json', JSON.stringify(buildConfigJsonSchema(), null, 2));
}

/** Writes package.json only if a plan format has changed. */
async function updateManifest() {
  const { FORMATS } = await loadSourceModule('src/plans/formats/registry.ts');
  const manifest = JSON.parse(fs.readFileSync('package.json', 'utf8'));
  const updated = applyPlanFormats(manifest, FORMATS);
  if (!isDeepStrictEqual(updated, manifest)) fs.writeFileSync('package.json', `${JSON.stringify(updated, null, 2)}\n`);
}

/** tree-sitter stays out of the bundles, so that it costs nothing until src/audit/syntax/parse.ts loads it. */
function copyGrammars() {
  const grammars = Object.keys(GRAMMARS).map((name) => `-${name}.wasm`);
  fs.mkdirSync('dist/grammars', { recursive: true });
  for (const file of ['.js', '.wasm', ...grammars].map((suffix) => `tree-sitter${suffix}`)) {
    // The runner's copy is inside the user's project, whose package.json may declare every .js file an ES module.
    const name = file.replace(/\.js$/, '.cjs');
    fs.copyFileSync(`node_modules/@vscode/tree-sitter-wasm/wasm/${file}`, `dist/grammars/${name}`);
  }
}

copyGrammars();
fs.copyFileSync(
  'node_modules/@anthropic-ai/sandbox-runtime/vendor/java-proxy-agent/srt-proxy-agent.jar',
  'dist/sandbox-proxy-agent.jar',
);
const bundles = await Promise.all([
  build({
    ...nodeOptions,
    entryPoints: { cli: 'src/launcher.ts', runner: 'src/launcher.ts' },
    banner: { js: '#!/usr/bin/env node' },
  }),
  build({ ...launchedOptions, entryPoints: { cli: 'src/cli/bin.ts' }, target: 'node26' }),
  build({ ...launchedOptions, entryPoints: { runner: 'src/daemon/bin.ts' } }),
  build({ ...nodeOptions, entryPoints: { extension: 'src/extension-launcher.ts' } }),
  build({ ...launchedOptions, entryPoints: { extension: 'src/extension.ts' }, external: ['vscode'] }),
  // src/github/load-libraries.ts loads it on first use. It is .cjs for the same reason as tree-sitter.
  build({ ...cjsOptions, entryPoints: { octokit: 'src/github/libraries.ts' } }),
  build({
    ...cjsOptions,
    entryPoints: { sandbox: 'src/sandbox/launcher.ts' },
    // The runtime passes it to fileURLToPath.
    define: { ...nodeOptions.define, 'import.meta.url': 'moduleUrl' },
    banner: { js: "const moduleUrl = require('node:url').pathToFileURL(__filename).href;" },
    // An optional dependency for Windows.
    external: ['@microsoft/mxc-sdk'],
  }),
  build({
    ...commonOptions,
    entryPoints: { webview: 'src/webview/main.ts' },
    platform: 'browser',
    target: 'es2024',
    format: 'iife',
  }),
  build({
    ...commonOptions,
    // One file, since each request of a panel passes through a service worker and the editor's file service.
    entryPoints: { webview: 'src/webview/styles/index.css' },
    loader: { '.ttf': 'dataurl' },
  }),
]);
await Promise.all([writeConfigSchema(), updateManifest()]);
fs.writeFileSync('dist/THIRD-PARTY-NOTICES.txt', buildNotices(bundles.map(({ metafile }) => metafile)));
fs.writeFileSync('dist/page.md', buildExtensionPage());
