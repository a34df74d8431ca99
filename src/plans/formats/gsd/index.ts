// GSD (Get Shit Done): plans in phases under `.planning`, each done once it has a summary.
import path from 'node:path';
import { tryOrNull } from '../../../util/errors';
import { normalizeId } from '../../model/names';
import { parseCriteria } from '../common/criteria';
import { filterExisting } from '../common/directories';
import type { PlanFormat } from '../common/types';
import { discoverPlans, isPlanPath } from './discover';
import { parseSummaryProgress } from './documents/summary';
import { isDone, linkPlans } from './link';
import { isGsdPath, PLANNING } from './paths';
import { renderChecklistProgress } from './plan/checklist';
import { parsePlan } from './plan/parse';
import { readRoadmap } from './roadmap/read-roadmap';

export const gsd: PlanFormat = {
  id: 'gsd',
  title: 'GSD',
  directories: [PLANNING],
  markers: [PLANNING],
  planGlobs: ['*-PLAN', 'PLAN', 'PLAN-[0-9]*', '*-PLAN-[0-9]*'].map((name) => `${PLANNING}/**/${name}.md`),
  discover: discoverPlans,
  parse: parsePlan,
  ownsPath: isGsdPath,
  isPlanPath,
  isDone,
  renderProgress: renderChecklistProgress,
  buildPromptContext: ({ path: planPath, folder, phase }, projectRoot) => {
    // A workstream keeps its own STATE.md, beside its phases.
    const [state = `${PLANNING}/STATE.md`] = filterExisting(projectRoot, [path.posix.join(folder, '../../STATE.md')]);
    const contracts = filterExisting(projectRoot, [`${folder}/CONTRACTS.md`, `${folder}/${phase}-CONTRACTS.md`]);
    return { files: [state, planPath, ...contracts], preamble: '' };
  },
  readCriteria: ({ folder, phase }, projectRoot) => {
    const roadmap = tryOrNull(() => readRoadmap(projectRoot, path.posix.join(folder, '../..')));
    const section = roadmap?.phases.find(({ number }) => phase !== null && normalizeId(number) === normalizeId(phase));
    return parseCriteria(section?.text ?? '');
  },
  parseSummary: parseSummaryProgress,
  link: linkPlans,
};
