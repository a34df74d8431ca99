import assert from 'node:assert/strict';
import { test } from 'node:test';
import { add } from '../src/cart.mjs';

test('adding a product twice raises its quantity', () => {
  assert.deepEqual(add(add({}, 'tea'), 'tea', 2), { tea: 3 });
});
