// GitHub's Spec Kit: `specs/<feature>/tasks.md`, with items such as `- [ ] T012 [P] [US1] text` under phase headings.
import { buildPreamble, type ChecklistGrammar, createChecklistMembers } from '../common/checklist';
import { readCriteriaFiles } from '../common/criteria';
import { filterExisting, listDirectoryPlans } from '../common/directories';
import { type Group, groupByHeading, groupByTaskHeading, nestByIndentation, splitLargeGroup } from '../common/groups';
import { type Outline, sliceByLine } from '../common/outline';
import type { PlanFormat } from '../common/types';

/** After any bold, or a doubled box. */
const TASK_ID = /^(?:- \[.\]\s*)?[*_`~[]*T-?\d/;
/** Some authors number other kinds of work apart, as in `D001`. */
const OTHER_ID = /^\**[A-Z]\d{3}\b/;
const CONSTITUTION = '.specify/memory/constitution.md';
const DOCUMENTS = ['spec.md', 'plan.md', 'data-model.md', 'contracts', 'research.md', 'quickstart.md'];

function readGroups(outline: Outline): Group[] {
  const items = nestByIndentation(outline.checkboxes);
  const identified = items.filter(({ text }) => TASK_ID.test(text) || OTHER_ID.test(text));
  const sections = identified.length ? [] : groupByTaskHeading(outline, TASK_ID, items);
  if (sections.length) return sections;
  // A checkbox without an id is work if it is in a phase. The template also has checklists for the plan's author.
  const phases = groupByHeading(outline, identified.length ? identified : items).map((phase) => ({
    ...phase,
    items: sliceByLine(items, phase.start, phase.end).map((item) => {
      const isTask = identified.length ? TASK_ID.test(item.text) : item.isCounted;
      return { ...item, isCounted: isTask, isRequired: isTask || OTHER_ID.test(item.text) };
    }),
  }));
  return phases.flatMap((phase) => splitLargeGroup(outline, phase));
}

const grammar: ChecklistGrammar = { readGroups, example: '- [ ] T001 Add the cart', droppedMarks: ['~'] };

export const speckit: PlanFormat = {
  id: 'speckit',
  title: 'Spec Kit',
  directories: ['specs', '.specify/memory'],
  markers: ['.specify'],
  planGlobs: ['specs/*/tasks.md'],
  discover: (projectRoot) => listDirectoryPlans(projectRoot, 'specs'),
  ownsPath: (file) =>
    file === CONSTITUTION || /^specs\/(\d[^/]*\/(.+\.md|contracts\/.+)|[^/]+\/(tasks|spec|plan)\.md)$/.test(file),
  isPlanPath: (file) => /^specs\/[^/]+\/tasks\.md$/.test(file),
  ...createChecklistMembers(grammar),
  readCriteria: ({ folder }, projectRoot) =>
    readCriteriaFiles(projectRoot, [`${folder}/spec.md`], {
      label: /^measurable outcomes/i,
      item: /^(\d+\.|[-*]) +\**(Given\b|SC-\d)/,
    }),
  buildPromptContext: ({ path, folder }, projectRoot) => ({
    files: filterExisting(projectRoot, [CONSTITUTION, ...DOCUMENTS.map((name) => `${folder}/${name}`), path]),
    preamble: buildPreamble('Skip `[~]` items too. Change no file in `checklists/`.'),
  }),
};
