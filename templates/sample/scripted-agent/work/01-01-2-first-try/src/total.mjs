import { catalogue } from './catalogue.mjs';

export function total(cart) {
  return Object.keys(cart).reduce((sum, product) => sum + catalogue[product].price, 0);
}
