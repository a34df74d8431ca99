import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { checkMustHaves } from '../../../src/checks/must-haves';
import { createTempDir } from '../../support/temp';

const FILES = {
  'app/(shop)/[id]/page.tsx': 'import {\n  price,\n} from "../cart";\nshow(price);\n',
  'src/cart.ts': 'export const price = 1;\n',
  'out/app-1.2.zip': '',
  'long.txt': `${'a'.repeat(60)}!`,
};

/** For each claim, whether it holds, or `agent`. */
function checkClaims(mustHaves, dir = createTempDir(FILES)) {
  const { checked, forAgent } = checkMustHaves(dir, { truths: [], artifacts: [], keyLinks: [], ...mustHaves });
  return [...checked.map(({ holds }) => holds), ...forAgent.map(() => 'agent')];
}
const checkArtifact = (name, overrides = {}, dir?) =>
  checkClaims({ artifacts: [{ path: name, contains: [], minLines: null, ...overrides }] }, dir);
const checkLink = (from, to, pattern) => checkClaims({ keyLinks: [{ from, to, via: null, pattern }] })[0];

describe('checkMustHaves', () => {
  it('finds files, directories, globs and routes', () => {
    for (const name of [
      'src/cart.ts',
      'src\\cart.ts',
      './src/',
      'app/(shop)/[id]',
      'app/(shop)/[id]/*.tsx',
      '**/*.{ts,js}',
      'out/app-{version}.zip',
    ]) {
      assert.deepEqual(checkArtifact(name), [true], name);
    }
    for (const name of ['src/till.ts', 'src/*.py', 'src/[c]art.ts'])
      assert.deepEqual(checkArtifact(name), [false], name);
  });

  it('checks contents literally, else as a regex, and counts lines', () => {
    const contains = ['show(', 'sh.*price', 'absent'];
    assert.deepEqual(checkArtifact('app/(shop)/[id]/page.tsx', { contains, minLines: 4 }), [
      true,
      true,
      true,
      false,
      true,
    ]);
    assert.deepEqual(checkArtifact('src/cart.ts', { minLines: 2 }), [true, false]);
  });

  it('looks for a link at either end', () => {
    assert.equal(checkLink('src/cart.ts price()', 'the page', 'const price'), true);
    assert.equal(checkLink('src/cart.ts', 'app/(shop)/[id]/page.tsx', 'show\\('), true);
    assert.equal(checkLink('src/cart.ts', 'the database', 'query'), false);
    assert.equal(checkLink('src/till.ts', 'src/cart.ts', 'price'), false);
  });

  it('leaves to an agent what a program cannot decide', () => {
    assert.deepEqual(checkClaims({ truths: ['Prices show'] }), ['agent']);
    assert.equal(checkLink('The cart page', 'src/cart.ts', 'show'), 'agent');
    assert.equal(checkLink('src/cart.ts', 'a', null), 'agent');
    assert.equal(checkLink('src/cart.ts', 'a', 'open('), 'agent');
    assert.equal(checkLink('long.txt', 'a', '^(a+)+$'), 'agent');
    assert.equal(checkLink('app/(shop)/[id]/page.tsx', 'a', 'import.*price'), 'agent');
  });

  it('reads nothing outside the project', () => {
    const outer = createTempDir({ 'other/notes.txt': 'word', 'project/a': '' });
    const dir = path.join(outer, 'project');
    fs.symlinkSync(path.join(outer, 'other'), path.join(dir, 'link'), 'junction');
    for (const name of [
      '../other/notes.txt',
      '../*/*.txt',
      '{..,a}/other/*',
      path.join(outer, 'other'),
      'link/notes.txt',
      'link/*',
    ]) {
      assert.ok(!checkArtifact(name, { contains: ['word'] }, dir).includes(true), name);
    }
  });
});
