import assert from 'node:assert/strict';
import { test } from 'node:test';
import { toPay } from '../src/coupon.mjs';

test('a known code lowers the price, but never below zero', () => {
  assert.deepEqual([toPay({ mug: 1 }, 'WELCOME'), toPay({ mug: 1 }, 'OTHER'), toPay({}, 'WELCOME')], [900, 1200, 0]);
});
