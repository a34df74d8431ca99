import { catalogue } from './catalogue.mjs';
import { formatPrice } from './price.mjs';
import { total } from './total.mjs';

export function receipt(cart) {
  const lines = Object.entries(cart).map(
    ([product, quantity]) => `${quantity} x ${catalogue[product].name}: ${formatPrice(total({ [product]: quantity }))}`,
  );
  return [...lines, `Total: ${formatPrice(total(cart))}`];
}
