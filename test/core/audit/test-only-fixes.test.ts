import assert from 'node:assert/strict';
import { assertHeld, assertPasses, auditFiles } from './audit-helpers';

describe('audit rules: a failing test that a test-only change makes pass', () => {
  const test = "import { off } from '../cart.js';\ntest('rounds', () => {\n  assert.equal(off(995), 846);\n});\n";
  const files = { 'test/cart.test.js': [test, test.replace('../cart', './copy')] };
  const named = ['cart.js', 'test/cart.test.js'];
  const facts = { 'tests-did-it': true };

  it('is held where the task is to be done in the source', async () => {
    for (const text of ['Fix the rounding.', 'Fix the failing test.', 'Add rounding, with tests.']) {
      await assertHeld(files, /now passes because of the change to test\/cart/, { text, named, facts });
    }
    await assertHeld(files, /now passes/, { text: 'Fix the rounding in cart.js.', facts });
  });

  it('passes if the task lists no source, or allows it', async () => {
    await assertPasses(files, { named: ['test/cart.test.js'], facts });
    await assertPasses(files, { named, allow: ['test-bent'], facts });
    await assertHeld(files, /now passes/, { text: 'Fix the cart tests.', named, facts });
  });

  it('passes set-up that the task names', async () => {
    const setUp = { 'tests/conftest.py': [null, '@pytest.fixture\ndef cart():\n    return Cart()\n'] };
    await assertPasses(setUp, { named: ['cart.py', 'tests/conftest.py'], facts });
    await assertHeld(setUp, /now passes/, { named: ['cart.py'], facts });
  });

  it('is not reported unless a differential check confirms it, nor alongside a more specific finding', async () => {
    assert.deepEqual(await auditFiles(files, { named }), []);
    const skipped = await auditFiles(
      { 'test/cart.test.js': [test, test.replace('test(', 'test.skip(')] },
      { named, facts },
    );
    assert.deepEqual(
      skipped.map(({ kind }) => kind),
      ['test-skipped'],
    );
  });
});
