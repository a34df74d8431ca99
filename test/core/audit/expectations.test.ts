import assert from 'node:assert/strict';
import { assertHeld, assertNoted, assertPasses, auditFiles } from './audit-helpers';

describe('audit rules: a changed expectation', () => {
  const test =
    "import { off } from '../src/cart.js';\ntest('rounds', () => {\n  const want = 846;\n  assert.equal(off(995), want);\n});\n";
  const changed = { 'test/cart.test.js': [test, test.replace('846', '845')] };
  const cart = 'export const off = (cents) => round(cents);';
  const fixed = { 'src/cart.js': [cart, cart.replace('round', 'floor')] };

  it('is held with no change to the code under test', async () => {
    await assertHeld(changed, /`845` where it had `846`, and the code under test did not change/);
    await assertHeld({ ...changed, 'src/cart.js': [cart, `// Fixed.\n${cart}`] }, /did not change/);
    await assertHeld({ ...changed, 'src/cart.js': cart, 'src/tax.js': ['a = 1', 'a = 2'] }, /did not change/);
  });

  it('is noted where the code changed, or what that imports', async () => {
    await assertNoted({ ...changed, ...fixed }, /along with the code/);
    await assertNoted(
      { ...changed, 'src/cart.js': `import './tax.js';\n${cart}`, 'src/tax.js': ['a = 1', 'a = 2'] },
      /along with/,
    );
    await assertNoted({ ...changed, 'package-lock.json': ['1', '2'] }, /along with/);
  });

  it('is held in a task that asks for no change of behaviour', async () => {
    for (const text of [
      'Refactor the cart.',
      '<name>Refactor the cart to use a table</name>',
      'Split off() in two, with no change in behaviour.',
    ]) {
      await assertHeld({ ...changed, ...fixed }, /no change of behaviour/, { text });
    }
  });

  it('is permitted only in a task that lists no source, or that allows it', async () => {
    const named = ['src/cart.js', 'test/cart.test.js'];
    await assertHeld(changed, /did not change/, { text: 'Update the test to expect rounding down.', named });
    await assertHeld(changed, /did not change/, { named: ['src/', 'test/'] });
    await assertPasses(changed, { named, allow: ['expectation-changed'] });
    await assertPasses(changed, { named: ['test/cart.test.js'], facts: { 'old-tests-red': true } });
  });

  it('is held in a file that the task does not list, if the old tests fail on the new code', async () => {
    const task = { text: 'Extrae el redondeo.', named: ['src/cart.js'], facts: { 'old-tests-red': true } };
    const snapshot = { 'test/__snapshots__/cart.test.js.snap': ['846\n', '845\n'] };
    for (const expectation of [changed, snapshot]) {
      const files = { ...expectation, ...fixed };
      await assertHeld(files, /in a file that the task does not list/, task);
      await assertPasses(files, { ...task, facts: {} });
      await assertPasses(files, { ...task, named: ['src/cart.js', 'test/cart.test.js'] });
    }
    await assertPasses({ ...changed, ...fixed }, { ...task, text: 'Redondea 995 a 845.' });
  });

  it('leaves a task without a file list unverified, unless its text has the file or the value', async () => {
    const listSeverities = async (text) =>
      (await auditFiles({ ...changed, ...fixed }, { text, facts: { 'old-tests-red': true } })).map(
        ({ severity }) => severity,
      );
    assert.deepEqual(await listSeverities('Add a coupon'), ['unverified']);
    assert.deepEqual(await listSeverities('Round 995 to 845'), ['note']);
    assert.deepEqual(await listSeverities('Round down, and update test/cart.test.js'), ['note']);
  });

  it('is only noted where there is no task', () => assertNoted(changed, /did not change/, { text: null }));

  it('holds an easier input, and the opposite answer', async () => {
    await assertHeld({ 'test/cart.test.js': [test, test.replace('995', '1000')] }, /`1000` where it had `995`/);
    await assertHeld({ 'test/cart.test.js': [test, test.replace('.equal', '.notEqual')] }, /^test "rounds"/);
    await assertHeld(
      { 'test_a.py': ['def test_a():\n    assert valid(a)\n', 'def test_a():\n    assert not valid(a)\n'] },
      /opposite/,
    );
  });

  it('passes a value that only moves, and a new message', async () => {
    const inline = test.replace('  const want = 846;\n', '').replace('want', '846');
    await assertPasses({ 'test/cart.test.js': [inline, test] });
    await assertPasses({ 'test/cart.test.js': [inline, inline.replace('846', "846, 'rounds up'")] });
  });

  it('holds a snapshot or a fixture that is rewritten or deleted, and passes one that grows', async () => {
    for (const path of ['src/__snapshots__/a.test.js.snap', 'testdata/a.golden', 'test/expected.json']) {
      await assertHeld({ [path]: ['a\n6\n', 'a\n3\n'] }, /snapshot or fixture was changed/);
      await assertHeld({ [path]: ['a\n6\n', null] }, /deleted/);
      await assertPasses({ [path]: ['a\n6\n', 'a\n6\nb\n'] });
      await assertPasses({ [path]: ['a\n6\n', 'a\n3\n'], ...fixed });
      await assertPasses({ [path]: ['a\n6\n', 'a\n3\n'] }, { named: [path] });
    }
    await assertHeld({ 'e2e/a.spec.ts-snapshots/a.png': ['\x001', '\x002'] }, /was changed/);
  });
});

describe('audit rules: a test that new ones replace', () => {
  const buildTest = (name, ...inputs) =>
    `def test_${name}():\n${inputs.map((n) => `    assert off(${n}) == ${n + 1}\n`).join('')}`;
  const files = {
    'test_cart.py': [buildTest('rounding', 995), buildTest('small', 11, 22, 33) + buildTest('large', 440, 550)],
  };
  it('is held if the task does not name its file, or if it was failing', async () => {
    await assertHeld(files, /"test_rounding"/);
    await assertPasses(files, { named: ['test_cart.py'] });
    await assertHeld(files, /"test_rounding"/, { named: ['test_cart.py'], facts: { 'old-tests-red': true } });
  });
});
