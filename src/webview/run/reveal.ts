import { focusAndReveal } from '../components/links';

export const getIterationElementId = (iteration: number): string => `iteration-${iteration}`;

/** Expands an iteration in the timeline, and scrolls to it. */
export function revealIteration(iteration: number): void {
  const twistie = document.getElementById(getIterationElementId(iteration));
  if (twistie?.getAttribute('aria-expanded') === 'false') twistie.click();
  // Wait for it to expand, so that the page is long enough to scroll it to the top.
  requestAnimationFrame(() => focusAndReveal(twistie));
}
