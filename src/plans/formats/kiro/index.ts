// Kiro: `.kiro/specs/<feature>/tasks.md`, with items such as `- [ ] 2. Parent` and `- [ ] 2.1 Child`.
import { buildPreamble, createChecklistMembers } from '../common/checklist';
import { readCriteriaFiles } from '../common/criteria';
import { filterExisting, listDirectoryPlans, listEntryPaths } from '../common/directories';
import {
  type Group,
  groupByHeading,
  groupByItem,
  groupByTaskHeading,
  type Item,
  nestByIndentation,
  splitBefore,
  splitLargeGroup,
} from '../common/groups';
import { type Checkbox, findNextHeadingIndex, type Outline, sliceByLine } from '../common/outline';
import type { PlanFormat } from '../common/types';

const SPECS = '.kiro/specs';
const STEERING = '.kiro/steering';
/** `2.`, `2.1*` or, in any language, `**Task 2**:`. */
const NUMBER = /^(?:\*\*)?(?:\p{L}+ ?(?=[\d.]+\**[:：]))?(\d+(?:\.\d+)*)\.?(\\?\*(?!\*))?/u;
const CHECKPOINT = /^[*\d.\s]*(final )?checkpoint\b/i;
/** `Task 1`, in any language. */
const TASK_HEADING = /^\**\p{L}+ ?\d/u;

const getNumber = ({ text }: Checkbox): string => NUMBER.exec(text)?.[1] ?? '';
const startsWithNumber = ({ text }: Checkbox): boolean => /^\**\d/.test(text);
const isOptional = ({ text, hasAsterisk }: Checkbox): boolean => hasAsterisk || Boolean(NUMBER.exec(text)?.[2]);

/** Nests by number, since children need not be indented. An unnumbered checkbox is a step of the item above it. */
function nestByNumber(outline: Outline): Item[] {
  const numbered = outline.checkboxes.filter(getNumber);
  const hasBareNumbers = numbered.some(startsWithNumber);
  return numbered.flatMap((checkbox, position) => {
    const next = numbered[position + 1];
    const number = getNumber(checkbox);
    const indent = number.split('.').length;
    const hasChildren = next !== undefined && getNumber(next).startsWith(`${number}.`);
    const isCounted = !hasChildren && (!hasBareNumbers || startsWithNumber(checkbox));
    const end = Math.min(next?.index ?? Infinity, findNextHeadingIndex(outline, checkbox.index, 6));
    const steps = sliceByLine(outline.checkboxes, checkbox.index + 1, end);
    return [
      { ...checkbox, indent, hasChildren, isCounted, isRequired: !hasChildren && !isOptional(checkbox) },
      ...steps.map((step) => ({
        ...step,
        indent: indent + 1,
        hasChildren: false,
        isCounted: false,
        isRequired: false,
      })),
    ];
  });
}

function readNumberedGroups(outline: Outline): Group[] {
  const isParent = (item: Item): boolean => /^\d+$/.test(getNumber(item));
  const getParentNumber = (item: Item): string => getNumber(item).replace(/\..*/, '');
  const chunks = splitBefore(nestByNumber(outline), (item, [first]) => {
    // A checkpoint asks for the validation that ends every task, so it needs no agent of its own.
    if (!getNumber(item) || (isParent(item) && !item.hasChildren && CHECKPOINT.test(item.text))) return false;
    return isParent(item) || getParentNumber(item) !== getParentNumber(first);
  });
  return groupByItem(outline, chunks, isParent);
}

function readUnnumberedGroups(outline: Outline): Group[] {
  const items = nestByIndentation(outline.checkboxes).map((item) => ({
    ...item,
    isRequired: item.isRequired && !isOptional(item),
  }));
  if (!items.length) return groupByTaskHeading(outline, TASK_HEADING, []);
  const sections = groupByHeading(outline, items);
  const chunks = splitBefore(items, ({ indent }, [first]) => indent <= first.indent);
  return sections.length > 1 ? sections : groupByItem(outline, chunks, () => true);
}

function readGroups(outline: Outline): Group[] {
  const groups = outline.checkboxes.some(getNumber) ? readNumberedGroups(outline) : readUnnumberedGroups(outline);
  return groups.flatMap((group) => splitLargeGroup(outline, group));
}

export const kiro: PlanFormat = {
  id: 'kiro',
  title: 'Kiro',
  directories: [SPECS, STEERING],
  markers: [SPECS],
  planGlobs: [`${SPECS}/*/tasks.md`],
  discover: (projectRoot) => listDirectoryPlans(projectRoot, SPECS),
  ownsPath: (file) => /^\.kiro\/(specs|steering)\/.+\.md$/.test(file),
  isPlanPath: (file) => /^\.kiro\/specs\/[^/]+\/tasks\.md$/.test(file),
  ...createChecklistMembers({ readGroups, example: '- [ ] 1. Add the cart' }),
  readCriteria: ({ folder }, projectRoot) =>
    readCriteriaFiles(projectRoot, [`${folder}/requirements.md`, `${folder}/bugfix.md`], {
      label: /^(expected|unchanged) behaviou?r/i,
      item: /^\d+\. .*\bSHALL\b/,
    }),
  buildPromptContext: ({ path, folder }, projectRoot) => ({
    files: filterExisting(projectRoot, [
      ...listEntryPaths(projectRoot, STEERING).filter((file) => file.endsWith('.md')),
      ...['requirements.md', 'bugfix.md', 'design.md'].map((name) => `${folder}/${name}`),
      path,
    ]),
    preamble: buildPreamble('Do the optional ones (`*`) too. A checkpoint means that the tests must pass.'),
  }),
};
