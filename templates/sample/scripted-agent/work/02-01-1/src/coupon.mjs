import { total } from './total.mjs';

const CENTS_OFF = new Map([['WELCOME', 300]]);

export function toPay(cart, code) {
  return Math.max(0, total(cart) - (CENTS_OFF.get(code) ?? 0));
}
