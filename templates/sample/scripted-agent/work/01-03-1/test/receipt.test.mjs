import assert from 'node:assert/strict';
import { test } from 'node:test';
import { receipt } from '../src/receipt.mjs';

test('a receipt lists each product and the total', () => {
  assert.deepEqual(receipt({ tea: 2, mug: 1 }), ['2 x Tea: $9.00', '1 x Mug: $12.00', 'Total: $21.00']);
});
