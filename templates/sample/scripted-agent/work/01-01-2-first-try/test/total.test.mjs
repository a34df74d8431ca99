import assert from 'node:assert/strict';
import { test } from 'node:test';
import { total } from '../src/total.mjs';

test('the total counts quantities', () => {
  assert.equal(total({ tea: 2, mug: 1 }), 2100);
});
