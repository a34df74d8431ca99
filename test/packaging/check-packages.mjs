// After `npm run package`: checks the .vsix, then installs the CLI outside the checkout, from `npm pack` and from a git
// URL, and runs the sample from each. The git URL holds what is committed, and its install needs the npm registry.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import MarkdownIt from 'markdown-it';
import { globSync } from 'tinyglobby';

const { name, version, repository, devDependencies } = JSON.parse(fs.readFileSync('package.json', 'utf8'));
const scratchDirectory = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'ralph-packages-')));
const runProgram = (program, args, options) =>
  execFileSync(program, args, { encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'], ...options });

const NOTICES = 'dist/THIRD-PARTY-NOTICES.txt';

/** Every library that the source imports, the icon font and each grammar has a notice with a copyright or terms. */
function checkNotices(text, grammarFiles) {
  const sources = globSync('src/**/*.{ts,tsx}').map((file) => fs.readFileSync(file, 'utf8'));
  const imported = new Set(
    sources.flatMap((source) =>
      [...source.matchAll(/^(?!import type).*from '((?:@[^/]+\/)?[^/']+)/gm)].map(([, library]) => library),
    ),
  );
  const libraries = Object.keys(devDependencies).filter((library) => imported.has(library));
  const grammars = grammarFiles.filter((file) => file.endsWith('.wasm')).map((file) => path.basename(file, '.wasm'));
  assert.ok(libraries.length > 10 && grammars.length > 1);
  const [, ...parts] = text.split(/^-{80}\n(.+)\n-{80}$/m);
  for (const dependency of [...libraries, '@vscode/codicons', '@vscode/tree-sitter-wasm', ...grammars]) {
    const titleIndex = parts.findIndex((part) => part.startsWith(`${dependency} `));
    assert.match(titleIndex < 0 ? '' : parts[titleIndex + 1], /copyright/i, `${dependency} has no notice.`);
  }
}

/**
 * VS Code drops images that are not served over https, and links that point neither to the web nor to an anchor in the
 * page.
 */
function checkPage(markdown) {
  const html = new MarkdownIt({ html: true }).render(markdown);
  const listAttributeValues = (attribute) =>
    [...html.matchAll(new RegExp(`<[^>]+ ${attribute}="([^"]*)"`, 'g'))].map(([, value]) => value);
  const anchors = listAttributeValues('id').map((id) => `#${id}`);
  const broken = [
    ...listAttributeValues('src'),
    ...listAttributeValues('href').filter((link) => !anchors.includes(link)),
  ];
  assert.deepEqual(
    broken.filter((address) => !address.startsWith('https://')),
    [],
  );
  assert.ok(listAttributeValues('href').length > 10, 'The page is missing its links.');
  if (repository) assert.ok(listAttributeValues('src').length > 0, 'The page is missing its images.');
}

function checkVsix() {
  const vsix = `${name}-${version}.vsix`;
  const { size } = fs.statSync(vsix);
  assert.ok(size < 6e6, `The .vsix has ${size} bytes.`);
  const readVsixFile = (file) => runProgram('unzip', ['-p', vsix, `extension/${file}`]);
  const files = runProgram('unzip', ['-Z1', vsix, 'extension/*'])
    .trim()
    .replaceAll(/^extension\//gm, '')
    .split('\n');
  assert.deepEqual(
    files.filter(
      (file) =>
        !/^(package\.json|readme\.md|changelog\.md|LICENSE.*|(dist|media|templates)\/.*)$/.test(file) ||
        file.endsWith('.map'),
    ),
    [],
  );
  assert.ok(files.includes('dist/grammars/tree-sitter.wasm'), 'The .vsix has no grammars.');
  assert.ok(files.includes('dist/sandbox.cjs'), 'The .vsix has no sandbox runtime.');
  const templates = runProgram('git', ['ls-files', 'templates']).trim().split('\n');
  assert.deepEqual(
    templates.filter((file) => !files.includes(file)),
    [],
  );
  assert.equal(JSON.parse(readVsixFile('package.json')).version, version);
  checkNotices(readVsixFile(NOTICES), files);
  checkPage(readVsixFile('readme.md'));
  console.log(`.vsix: ${Math.round(size / 1000)} kB, ${files.length} files`);
}

function checkInstall(title, source) {
  const directory = fs.mkdtempSync(path.join(scratchDirectory, 'install-'));
  runProgram('npm', ['install', '--prefix', directory, '--loglevel=error', source], { cwd: directory });
  const installed = path.join(directory, 'node_modules', name);
  const grammars = fs.readdirSync(path.join(installed, 'dist', 'grammars'));
  assert.ok(grammars.includes('tree-sitter.wasm'));
  // The sample sends no request to GitHub and uses no sandbox, so it would pass without these files.
  for (const file of ['octokit.cjs', 'sandbox.cjs', 'sandbox-proxy-agent.jar'])
    assert.ok(fs.existsSync(path.join(installed, 'dist', file)), `dist/${file} is not installed.`);
  checkNotices(fs.readFileSync(path.join(installed, NOTICES), 'utf8'), grammars);
  const env = { PATH: process.env.PATH, HOME: directory, TMPDIR: directory };
  const runCli = (...args) =>
    runProgram(path.join(directory, 'node_modules', '.bin', name), args, { cwd: directory, env });
  assert.equal(runCli('--version').trim(), version);
  assert.match(runCli('sample'), /merged into main/);
  console.log(`${title}: installs, and runs and merges the sample`);
}

try {
  assert.ok(
    fs.readFileSync('README.md', 'utf8').includes(`${name}-${version}.`),
    'README.md installs another version.',
  );
  checkVsix();
  const [{ filename }] = JSON.parse(runProgram('npm', ['pack', '--json', '--pack-destination', scratchDirectory]));
  checkInstall('npm pack', path.join(scratchDirectory, filename));
  checkInstall('git URL', `git+${pathToFileURL(process.cwd()).href}`);
} finally {
  fs.rmSync(scratchDirectory, { recursive: true, force: true, maxRetries: 5 });
}
