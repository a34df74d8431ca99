import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { buildSync } from 'esbuild';
import { createTempDir } from '../../support/temp';

/** Installs the launcher as `app.js`, beside a bundle that prints `apple`. */
function installBundle() {
  const directory = createTempDir();
  const launcher = path.join(directory, 'app.js');
  const entryPoints = [path.join(__dirname, '../../../src/launcher.ts')];
  buildSync({ entryPoints, outfile: launcher, bundle: true, platform: 'node' });
  const writeBundle = (word, uptimeSeconds = 0) =>
    fs.writeFileSync(
      path.join(directory, 'app.cjs'),
      `process.uptime = () => ${uptimeSeconds};
      function print() { console.log('${word}', require('node:path').basename(__filename)); } print();`,
    );
  writeBundle('apple');
  const cacheDirectory = path.join(directory, 'code-cache');
  const run = () => execFileSync(process.execPath, [launcher], { encoding: 'utf8' }).trim();
  return { cacheDirectory, writeBundle, run };
}

describe('the code cache', () => {
  it('runs only bundles without import(), which a script lacks', () => {
    for (const name of ['cli', 'runner', 'extension']) {
      const bundle = fs.readFileSync(path.join(__dirname, '../../../dist', name + '.cjs'), 'utf8');
      assert.equal(/\bimport\("[^"]*"\)/.exec(bundle)?.[0], undefined, name);
    }
  });

  it('is replaced once it is damaged, or the bundle has other code of the same length', () => {
    const { cacheDirectory, writeBundle, run } = installBundle();
    assert.equal(run(), 'apple app.cjs');
    const cachePath = path.join(cacheDirectory, fs.readdirSync(cacheDirectory)[0]);
    assert.equal(run(), 'apple app.cjs');

    const content = fs.readFileSync(cachePath);
    content.write('wrong', content.indexOf('apple'));
    fs.writeFileSync(cachePath, content);
    assert.equal(run(), 'apple app.cjs');
    assert.ok(fs.readFileSync(cachePath).includes('apple'));

    writeBundle('lemon');
    assert.equal(run(), 'lemon app.cjs');
    assert.ok(fs.readFileSync(cachePath).includes('lemon'));
  });

  it('is final once a long process adds nothing to it, until the bundle changes', () => {
    const { cacheDirectory, writeBundle, run } = installBundle();
    const listFinalStates = () =>
      fs
        .readdirSync(cacheDirectory)
        .sort()
        .map((name) => name.endsWith('-final'));
    writeBundle('apple', 9);
    run();
    assert.deepEqual(listFinalStates(), [false]);
    run();
    assert.equal(run(), 'apple app.cjs');
    assert.deepEqual(listFinalStates(), [true]);

    writeBundle('lemon', 9);
    assert.equal(run(), 'lemon app.cjs');
    assert.deepEqual(listFinalStates(), [false, true]);
  });

  it('is optional where its directory cannot be created', () => {
    const { cacheDirectory, run } = installBundle();
    fs.writeFileSync(cacheDirectory, '');
    assert.equal(run(), 'apple app.cjs');
  });
});
