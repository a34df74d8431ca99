import assert from 'node:assert/strict';
import { readRoadmap } from '../../../src/plans/formats/gsd/roadmap/read-roadmap';
import { createTempDir } from '../../support/temp';

/** A field of phase 4, and the phases that it is expected to depend on. Phase 3 is the default. */
const FIELDS: [string, number[]][] = [
  ['**依赖**: Phase 1, Phase 2', [1, 2, 3]],
  ['**依赖：** 第1阶段（数据库）', [1, 3]],
  ['- **Depende de**: Fase 1 y Fase 2', [1, 2, 3]],
  ['**Зависит от**: 1-3', [1, 2, 3]],
  ['**Plans**: 2 plans', [3]],
  ['**Requirements**: AUTH-01, R2', [3]],
  ['**Goal**: Users log in with 2 factors', [3]],
  ['**Depends on**: Phase 1\n**Bloquea**: Fase 2', [1]],
];

describe('a roadmap field that lists phases', () => {
  for (const [field, expected] of FIELDS) {
    it(`reads ${JSON.stringify(field)}`, () => {
      const sections = ['', '', '', field].map((text, index) => `### Phase ${index + 1}: Part\n${text}\n`);
      const { phases } = readRoadmap(createTempDir({ '.planning/ROADMAP.md': sections.join('\n') }), '.planning');
      assert.deepEqual(phases[3].dependsOn.map(Number), expected);
    });
  }
});
