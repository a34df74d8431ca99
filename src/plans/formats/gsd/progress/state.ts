import { formatList } from '../../../../util/format';
import { normalizeId } from '../../../model/names';
import type { ProgressEdit } from '../../../model/types';
import { locateFrontmatter } from '../../../parsing/frontmatter';
import { findSectionEnd, parseHeading, stripFences } from '../../../parsing/markdown';

export interface PhaseStatus {
  number: string;
  name: string;
  /** Whether each of its plans is finished. */
  plans: boolean[];
  complete: boolean;
  /** Whether the merge includes any of this phase's work. */
  touched: boolean;
}

interface StateUpdate {
  /** The current milestone's phases, after the merge. */
  phases: PhaseStatus[];
  /** The ids of the plans that this merge finishes. */
  merged: string[];
  date: string;
  /** ISO 8601 */
  time: string;
  isUndo?: boolean;
}

type Edits = Record<string, ((oldValue: string) => string | number) | undefined>;

const FIELD =
  /^((?:[-*] )?\*{0,2}(?:Current )?(Phase|Plan|Status|Last activity|Progress|Focus)(?::\*\*|\*\*:|:) *)(.*?)( *)$/i;
const KEY = /^( *([a-z_]+): *)(.*?)( +#.*)?$/;
const POSITION = /^(\W*(?:Phase )?)(\w+(?:\.\d+)*(?:-\d\d\b)?)/i;

/** Returns `stated` until it is complete, then the next incomplete phase. An undo may select an earlier phase. */
function getCurrentPhase({ phases, isUndo }: StateUpdate, stated: PhaseStatus): PhaseStatus {
  const startIndex = phases.findIndex((phase) => phase === stated || (isUndo && phase.touched));
  return [...phases.slice(startIndex), ...phases].find(({ complete }) => !complete) ?? phases.at(-1) ?? stated;
}

/** Returns GSD's status text for the body and for the frontmatter. */
function getStatusLabels({ plans, complete }: PhaseStatus): [string, string] {
  if (complete) return ['All phases complete', 'completed'];
  if (!plans.length) return ['Ready to plan', 'planning'];
  if (plans.every(Boolean)) return ['Phase complete — ready for verification', 'verifying'];
  return [plans.some(Boolean) ? 'In progress' : 'Ready to execute', 'executing'];
}

/** `Plan: 2 of 3` names the plan that is next, and `2 of 3 complete` counts those that are done. */
function formatPlanPosition(oldValue: string, { plans }: PhaseStatus): string {
  if (!plans.length) return 'Not started';
  const suffix =
    /^\d+ of (?:\d+|\?|TBD)( in current phase| (?:plans )?(?:complete|done)\w*)?/i.exec(oldValue)?.[1] ?? '';
  const position = /complete|done/i.test(suffix)
    ? plans.filter(Boolean).length
    : plans.indexOf(false) + 1 || plans.length;
  return `${position} of ${plans.length}${suffix}`;
}

function buildPositionEdits(current: PhaseStatus, moved: boolean): { fields: Edits; keys: Edits } {
  const [status, statusKey] = getStatusLabels(current);
  const editPhase = (oldValue: string): string => {
    if (!moved) return current.complete ? oldValue.replace(/\b(EXECUTING|IN PROGRESS)$/, 'COMPLETE') : oldValue;
    const total = / of \d+/.exec(oldValue)?.[0];
    const name = current.name && (total ? ` (${current.name})` : ` — ${current.name}`);
    return `${current.number}${total ?? ''}${name}`;
  };
  const editFocus = (oldValue: string): string => (moved ? `Phase ${current.number} — ${current.name}` : oldValue);
  return {
    fields: {
      phase: editPhase,
      focus: editFocus,
      plan: (oldValue) => formatPlanPosition(oldValue, current),
      status: () => status,
    },
    keys: {
      status: () => statusKey,
      current_phase: (oldValue) => (moved ? JSON.stringify(current.number) : oldValue),
      current_phase_name: (oldValue) => (moved ? JSON.stringify(current.name) : oldValue),
      current_plan: () => current.plans.indexOf(false) + 1 || current.plans.length || 'Not started',
    },
  };
}

function buildProgressEdits({ phases, merged, date, time, isUndo }: StateUpdate): { fields: Edits; keys: Edits } {
  const plans = phases.flatMap((phase) => phase.plans);
  const [done, complete] = [plans.filter(Boolean).length, phases.filter((phase) => phase.complete).length];
  // As in GSD, capped by the share of complete phases, so that unwritten plans do not inflate the percentage.
  const percent = Math.round(100 * Math.min(done / (plans.length || 1), complete / phases.length));
  const filled = Math.min(Math.round(percent / 10), percent < 100 ? 9 : 10);
  const editProgress = (oldValue: string): string =>
    oldValue
      .replace(/[█░]+/, '█'.repeat(filled).padEnd(10, '░'))
      .replace(/\d+%/, `${percent}%`)
      .replace(/\d+(\/| of )\d+ plans/, `${done}$1${plans.length} plans`);
  const activity = merged.length
    ? `${isUndo ? 'Undid' : 'Completed'} ${formatList(merged)}`
    : `${isUndo ? 'Reopened' : 'Verified'} phase ${formatList(phases.flatMap(({ number, touched }) => (touched ? number : [])))}`;
  return {
    fields: { progress: editProgress, 'last activity': () => `${date} — ${activity}` },
    keys: {
      total_phases: () => phases.length,
      completed_phases: () => complete,
      total_plans: () => plans.length,
      completed_plans: () => done,
      percent: () => percent,
      last_updated: () => JSON.stringify(time),
      last_activity: (oldValue) =>
        /^["']?[\d-]+["']?$/.test(oldValue) ? date : JSON.stringify(`${date} — ${activity}`),
      last_activity_desc: () => JSON.stringify(activity),
      stopped_at: () => JSON.stringify(activity),
    },
  };
}

/** Records a merge in STATE.md (LF text): in the keys that its frontmatter has, and under "Current Position". */
export function updateStateFile(text: string, update: StateUpdate): ProgressEdit {
  if (!update.phases.some(({ touched }) => touched)) return { text, note: null };
  const lines = text.split('\n');
  const frontmatter = locateFrontmatter(lines);
  const prose = stripFences(lines);
  const start = prose.findIndex((line) => /^current position/i.test(parseHeading(line)?.title ?? ''));
  const end = start < 0 ? start : findSectionEnd(prose, start);
  const fieldLineIndexes = new Map<string, number>();
  for (const [index, line] of prose.entries()) {
    const field = FIELD.exec(line)?.[2]?.toLowerCase() ?? '';
    if (field && !fieldLineIndexes.has(field) && (field === 'focus' || (index > start && index < end)))
      fieldLineIndexes.set(field, index);
  }

  const number = POSITION.exec(FIELD.exec(lines[fieldLineIndexes.get('phase') ?? -1] ?? '')?.[3] ?? '')?.[2] ?? '';
  const stated = update.phases.find((phase) => normalizeId(phase.number) === normalizeId(number));
  const current = stated && getCurrentPhase(update, stated);
  const shouldUpdatePosition = current && (current !== stated || current.touched || current.complete);
  const position = shouldUpdatePosition ? buildPositionEdits(current, current !== stated) : null;
  const progress = buildProgressEdits(update);

  for (const [field, index] of fieldLineIndexes) {
    const [, label = '', , value = '', trailing = ''] = FIELD.exec(lines[index] ?? '') ?? [];
    const edit = position?.fields[field] ?? progress.fields[field];
    if (edit) lines[index] = `${label.replace(/\S$/, '$& ')}${edit(value)}${trailing}`;
  }
  for (let index = frontmatter?.first ?? 0; index < (frontmatter?.end ?? 0); index++) {
    const [, label = '', key = '', value = '', comment = ''] = KEY.exec(lines[index] ?? '') ?? [];
    const edit = new Map(Object.entries({ ...position?.keys, ...progress.keys })).get(key);
    const isMultiLine = (lines[index + 1] ?? '').search(/\S/) > label.search(/\S/);
    const isQuoted = /^["']/.test(value) && !/^(["']).*\1$/.test(value);
    if (edit && value && !isMultiLine) lines[index] = `${label}${edit(value)}${isQuoted ? '' : comment}`;
  }
  const note =
    'STATE.md has no "Phase:" line under "Current Position" that names a phase of this milestone, so its position was left alone.';
  return { text: lines.join('\n'), note: stated ? null : note };
}
