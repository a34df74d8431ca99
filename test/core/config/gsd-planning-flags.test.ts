import assert from 'node:assert/strict';
import { getUnattendedPlanningFlags } from '../../../src/config/gsd-config';
import { createTempDir } from '../../support/temp';

describe("GSD's planning flags", () => {
  it('request research only for a phase that has none', () => {
    const project = createTempDir({ '.planning/phases/01-api/01-RESEARCH.md': '# Research\n' });
    assert.deepEqual(getUnattendedPlanningFlags(project, '.planning/phases/01-api'), ['--skip-ui', '--text']);
    assert.deepEqual(getUnattendedPlanningFlags(project, '.planning/phases/02-ui'), [
      '--research',
      '--skip-ui',
      '--text',
    ]);
  });
});
