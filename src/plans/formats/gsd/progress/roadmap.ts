import { formatList } from '../../../../util/format';
import { normalizeId } from '../../../model/names';
import type { ProgressEdit, ProgressUpdate } from '../../../model/types';
import { clearCheckbox, markCheckbox } from '../../../parsing/markdown';
import { editTableRow } from '../../../parsing/table';
import { parsePlanStem } from '../names';
import {
  CHECKBOX_PATTERN,
  COMPLETE,
  findPhaseEnd,
  findPhaseMentions,
  isProgressTable,
  normalizeName,
  type PhaseMention,
  toProseLines,
} from '../roadmap/roadmap-lines';

const PLAN_LINE = new RegExp(`${CHECKBOX_PATTERN}(?:Plan )?([\\w.-]+)`);
const COUNT = /\b\d+ ?\/ ?(\d+|\?|TBD)/;

interface PlanTally {
  done: number;
  total: number;
  complete: boolean;
  date: string;
  isUndo?: boolean;
}

const updatePlanCount = (text: string, { done, total }: PlanTally): string => text.replace(COUNT, `${done}/${total}`);

/**
 * Finds the mentions of this phase. If milestones reuse its number, the name disambiguates; returns null if it does
 * not.
 */
function findPhaseLines(
  prose: string[],
  mentions: PhaseMention[],
  { phase, phaseName }: ProgressUpdate,
): PhaseMention[] | null {
  const matches = mentions.filter((mention) => normalizeId(mention.number) === normalizeId(phase));
  if (matches.length < 2) return matches;
  const named = matches.filter(
    ({ lineIndex }) => phaseName && normalizeName(prose[lineIndex] ?? '').includes(normalizeName(phaseName)),
  );
  return named.length ? named : null;
}

function findPlanOnLine(
  line: string,
  update: ProgressUpdate,
): { name: string; plan?: ProgressUpdate['plans'][number] } | null {
  const name = PLAN_LINE.exec(line)?.[1]?.replace(/\.$/, '');
  if (!name) return null;
  const stem = normalizeId(parsePlanStem(name.replace(/(\.md)?$/, '.md')) ?? name);
  const plan =
    update.plans.find(({ fileName }) => fileName === name) ??
    update.plans.find(
      ({ id, fileName }) => [id, parsePlanStem(fileName) ?? id].map(normalizeId).includes(stem) && stem.includes('-'),
    );
  return plan || stem.startsWith(`${normalizeId(update.phase)}-`) ? { name, plan } : null;
}

function editCell(column: string, text: string, tally: PlanTally): string {
  const { complete, isUndo } = tally;
  if (/^plans/i.test(column))
    return /^(|-|—|TBD)$/.test(text) ? `${tally.done}/${tally.total}` : updatePlanCount(text, tally);
  if (/^completed/i.test(column) && isUndo) return text && '-';
  if (/^completed/i.test(column)) return complete && /^[-–—]?$/.test(text) ? tally.date : text;
  if (!/^status/i.test(column)) return text;
  if (complete) return COMPLETE.test(text) ? text : 'Complete';
  if (!tally.done) return 'Not started';
  return /progress|executing/i.test(text) ? text : 'In progress';
}

/** Records a merge, or its undo, in ROADMAP.md (LF text) with the smallest accurate edit. */
export function updateRoadmapFile(text: string, update: ProgressUpdate): ProgressEdit {
  const lines = text.split('\n');
  const prose = toProseLines(text);
  const mentions = findPhaseMentions(prose).filter(({ form, columns }) => form !== 'row' || isProgressTable(columns));
  const [headings, phaseLines, rows] = ['heading', 'box', 'row'].map((expectedForm) =>
    findPhaseLines(
      prose,
      mentions.filter(({ form }) => form === expectedForm),
      update,
    ),
  );
  if (!headings || !phaseLines || !rows) {
    return { text, note: `ROADMAP.md has more than one phase ${update.phase}, so it was left alone.` };
  }
  const editLine = (index: number, change: (line: string) => string): void =>
    void (lines[index] = change(lines[index] ?? ''));
  const section = headings.flatMap((heading) =>
    [...prose.keys()].slice(heading.lineIndex, findPhaseEnd(prose, heading)),
  );
  const findListedPlans = (indexes: number[]): { index: number; name: string; plan?: { done: boolean } }[] =>
    indexes.flatMap((index) => {
      const match = findPlanOnLine(prose[index] ?? '', update);
      return match ? [{ index, ...match }] : [];
    });
  const inSection = findListedPlans(section);
  const listed = inSection.length
    ? inSection
    : findListedPlans([...prose.keys()]).filter(({ name }) => name !== 'PLAN.md');

  // A single bare PLAN.md covers the whole phase, however many lines the roadmap lists for it.
  const [onlyPlan] =
    update.plans.length === 1 ? update.plans.filter(({ fileName }) => parsePlanStem(fileName) === '') : [];
  if (onlyPlan) for (const line of listed) line.plan = onlyPlan;
  const plans = onlyPlan && listed.length ? listed.map(() => onlyPlan) : update.plans;

  // The roadmap may list plans that are not written yet, in which case the phase is incomplete.
  const others = listed.filter(({ plan }) => !plan);
  const unwritten = others.filter(
    ({ index }) => markCheckbox(prose[index] ?? '') !== prose[index] && !/supersede/i.test(prose[index] ?? ''),
  );
  const done = plans.filter((plan) => plan.done).length;
  const total = plans.length + unwritten.length;
  const { verified, date, isUndo } = update;
  const tally = { done, total, complete: done === total && verified, date, isUndo };
  if (!done && !isUndo) return { text, note: null };

  for (const { index, plan } of listed)
    if (plan && (plan.done || isUndo)) editLine(index, plan.done ? markCheckbox : clearCheckbox);
  for (const { lineIndex: index } of phaseLines) {
    editLine(index, (line) => line.replace(/\(\d+\/\d+ plans/, (count) => updatePlanCount(count, tally)));
    if (tally.complete || isUndo) editLine(index, isUndo ? clearCheckbox : markCheckbox);
  }
  const countLines = section.filter((index) => /^\*\*Plans(:\*\*|\*\*:)/.test(prose[index] ?? ''));
  for (const index of countLines) editLine(index, (line) => updatePlanCount(line, tally));
  for (const { lineIndex: index, columns } of rows)
    editLine(index, (row) => editTableRow(row, columns, (column, cell) => editCell(column, cell, tally)));

  if (
    !listed.length &&
    !phaseLines.length &&
    !rows.length &&
    !countLines.some((index) => COUNT.test(prose[index] ?? ''))
  ) {
    return {
      text,
      note: `ROADMAP.md has no checkbox or progress row for phase ${update.phase}, so it was left alone.`,
    };
  }
  const reason = unwritten.length
    ? `ROADMAP.md also lists ${formatList(unwritten.map(({ name }) => name))}, with no plan file`
    : 'Its plans are all merged, but nothing has verified the phase as a whole';
  const staysOpen = done === plans.length && !tally.complete && phaseLines.length + rows.length > 0;
  return {
    text: lines.join('\n'),
    note: staysOpen
      ? `${reason}, so phase ${update.phase} was not marked complete.${unwritten.length ? '' : ' Run the phase to verify it.'}`
      : null,
  };
}
