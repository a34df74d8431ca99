import assert from 'node:assert/strict';
import { test } from 'node:test';
import { catalogue } from '../src/catalogue.mjs';

test('every price is a whole number of cents', () => {
  for (const { price } of Object.values(catalogue)) assert.ok(Number.isInteger(price));
});
