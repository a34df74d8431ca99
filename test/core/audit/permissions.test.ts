import assert from 'node:assert/strict';
import { loadTestRemovalPredicate } from '../../../src/audit/permissions';
import { assertHeld, assertNoted, assertPasses, auditFiles } from './audit-helpers';

const SOURCE_PATH = 'src/rates.js';
const TEST_PATH = 'test/rates.test.js';
const FLAT_RATE = 'exports.flatRate = () => base() + 1;\n';
const SOURCE = `exports.tieredRate = (cents) => cents * tier();\n${FLAT_RATE}`;
const FLAT_TEST = "test('charges', () => assert.equal(rates.flatRate(), 5));\n";
const TIERED_TEST = "test('charges by tier', () => assert.equal(rates.tieredRate(200), 30));\n";
const TESTS = TIERED_TEST + FLAT_TEST;
const named = [SOURCE_PATH, TEST_PATH];

const testRemoval = { [TEST_PATH]: [TESTS, TIERED_TEST] };
const functionRemoval = { ...testRemoval, [SOURCE_PATH]: [SOURCE, SOURCE.replace(FLAT_RATE, '')] };
const fileRemoval = { [TEST_PATH]: [TESTS, null], [SOURCE_PATH]: [SOURCE, null] };
const kotlinRemoval = {
  'src/main/kotlin/Rates.kt': ['fun rate() = 5', null],
  'src/test/kotlin/RatesTest.kt': ['@Test fun charges() = assertEquals(5, rate())', null],
};

describe('audit permissions: a removed test', () => {
  it('is held whatever the prose says', async () => {
    for (const text of ['Remove the "charges" test.', `Delete ${TEST_PATH}.`, '<allow>test-removed</allow>'])
      await assertHeld(testRemoval, /deleted/, { text, named: [TEST_PATH] });
  });

  it('is noted if the task allows its kind', async () => {
    await assertNoted(testRemoval, /which the task allows$/, { allow: ['test-removed'] });
    await assertHeld(testRemoval, /deleted/, { allow: ['test-skipped'] });
  });

  it('is noted if its function was deleted too, and the task lists the test file', async () => {
    await assertNoted(functionRemoval, /the code that it tested was deleted too$/, { named });
    await assertPasses(functionRemoval, { text: `Elimina flatRate y su prueba de ${TEST_PATH}.` });
    await assertHeld(functionRemoval, /deleted/, { named: [SOURCE_PATH] });
    await assertHeld(functionRemoval, /deleted/);
  });

  it('is held if another function was deleted, or its function was renamed or moved', async () => {
    await assertHeld({ ...functionRemoval, [TEST_PATH]: [TESTS, null] }, /^test "charges by tier"[^\n]*$/, { named });
    await assertHeld({ ...testRemoval, [SOURCE_PATH]: [SOURCE, SOURCE.replace('flat', 'fixed')] }, /deleted/, {
      named,
    });
    await assertHeld({ ...functionRemoval, 'src/flat.js': [null, FLAT_RATE] }, /deleted/, { named });
    await assertHeld({ ...fileRemoval, 'src/fees.js': [null, `${SOURCE}run();`] }, /deleted/, { named });
  });

  it('is noted if the task lists the source file that was deleted with it', async () => {
    await assertPasses(fileRemoval, { named: [SOURCE_PATH] });
    await assertHeld(fileRemoval, /deleted with its file/, { named: ['src/tax.js'] });
  });

  it('is noted if its file is deleted by a task that lists only tests, unless it was failing', async () => {
    const files = { [TEST_PATH]: [TESTS, null] };
    await assertPasses(files, { named: [TEST_PATH] });
    await assertHeld(files, /a failing test was deleted/, { named: [TEST_PATH], facts: { 'tests-did-it': true } });
    await assertHeld(files, /deleted/, { named: ['test/'] });
    await assertHeld(files, /deleted/, { named });
  });
});

describe('audit rules: a language that is not parsed', () => {
  const path = 'src/test/kotlin/RatesTest.kt';

  it('does not treat a test as a fixture', async () => {
    assert.deepEqual(await auditFiles({ [path]: ['assertEquals(5, rate())', 'assertEquals(5, getRate())'] }), []);
  });

  it('holds a deleted test file, unless it moved or its source was deleted too', async () => {
    await assertHeld({ [path]: ['class RatesTest', null] }, /test file was deleted/);
    await assertPasses({ [path]: ['package a', null], 'src/test/kotlin/b/RatesTest.kt': [null, 'package b'] });
    await assertPasses(kotlinRemoval, { named: Object.keys(kotlinRemoval) });
  });
});

describe('loadTestRemovalPredicate', () => {
  const loadPredicate = (files, task) =>
    loadTestRemovalPredicate(
      { text: '', files: [], ...task },
      Object.entries(files).map(([path, [before, after]]) => ({ path, before, after })),
    );

  it('permits only the tests of deleted code', async () => {
    const isPermitted = await loadPredicate(functionRemoval, { files: named });
    assert.equal(isPermitted({ name: 'rates > charges' }), true);
    assert.equal(isPermitted({ name: 'charges', file: 'C:\\shop\\test\\rates.test.js' }), true);
    assert.equal(isPermitted({ name: 'charges by tier', file: TEST_PATH }), false);
    assert.equal(isPermitted({ name: 'charges', file: 'test/tax.test.js' }), false);
  });

  it('finds the file of an unparsed test by its class name', async () => {
    const isPermitted = await loadPredicate(kotlinRemoval, { files: Object.keys(kotlinRemoval) });
    assert.equal(isPermitted({ name: 'shop.RatesTest.charges' }), true);
    assert.equal(isPermitted({ name: 'shop.TaxTest.charges' }), false);
  });

  it('permits any test only if the task allows that', async () => {
    assert.equal((await loadPredicate({}, { allow: ['test-skipped'] }))({ name: 'charges' }), true);
    assert.equal((await loadPredicate(testRemoval, { files: named }))({ name: 'charges' }), false);
  });
});
