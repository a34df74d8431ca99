import assert from 'node:assert/strict';
import axe from 'axe-core';

/** Fails on any axe-core violation in the page that contains `body`, and on content wider than the pane. */
export async function assertAccessible(body, message) {
  await body.evaluate((_, source) => window.axe || void window.eval(source), axe.source);
  const errors = await body.evaluate(async () => {
    const { violations } = await window.axe.run(document, { resultTypes: ['violations'], preload: false });
    const { scrollWidth, clientWidth } = document.documentElement;
    return [
      ...violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`)),
      ...(scrollWidth > clientWidth ? [`${scrollWidth} px wide in a pane of ${clientWidth}`] : []),
    ];
  });
  assert.deepEqual(errors, [], message);
}
