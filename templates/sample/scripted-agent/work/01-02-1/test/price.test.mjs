import assert from 'node:assert/strict';
import { test } from 'node:test';
import { formatPrice } from '../src/price.mjs';

test('prices show two decimals', () => {
  assert.equal(formatPrice(450), '$4.50');
});
