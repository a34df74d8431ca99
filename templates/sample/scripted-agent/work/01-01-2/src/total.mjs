import { catalogue } from './catalogue.mjs';

export function total(cart) {
  return Object.entries(cart).reduce((sum, [product, quantity]) => sum + catalogue[product].price * quantity, 0);
}
