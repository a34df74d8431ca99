/** Prices are in cents. */
export const catalogue = {
  tea: { name: 'Tea', price: 450 },
  mug: { name: 'Mug', price: 1200 },
};
