export function add(cart, product, quantity = 1) {
  return { ...cart, [product]: (cart[product] ?? 0) + quantity };
}
