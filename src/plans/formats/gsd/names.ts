// Parses the names of GSD's directories and files.
import { normalizeId, padPhaseNumber, PHASE_NUMBER_PATTERN, stripProjectCode } from '../../model/names';

const OTHER_DOCUMENT =
  /(^|-)(CONTEXT|RESEARCH|PATTERNS|SPEC|VALIDATION|VERIFICATION|UAT|REVIEWS?|REVIEW-FIX|SECURITY|USER-SETUP|DISCUSSION-LOG|LEARNINGS|SUMMARY|CHECK|INDEX|OUTLINE)$/;

/**
 * Returns a plan's file name without `PLAN` and `.md`: `02-01` for both `02-01-PLAN.md` and `02-PLAN-01.md`. Null for
 * other files.
 */
export function parsePlanStem(fileName: string): string | null {
  const match = /^(?:(.+)-)?PLAN(?:-(\d.*))?\.md$/.exec(fileName);
  if (!match || /^\.|(-outline|\.pre-bounce|-plan-review)\.md$/i.test(fileName)) return null;
  const stem = [match[1], match[2]].filter(Boolean).join('-');
  return OTHER_DOCUMENT.test(stem) ? null : stem;
}

/** `stems` distinguish milestone 7's phase 1 (`07-01-x/07-01-02-PLAN.md`) from a slug that starts with digits. */
export function parsePhaseNumber(directoryName: string, stems: string[]): string {
  const name = stripProjectCode(directoryName);
  const prefixed = /^\d+-\d\d(?=-|$)/.exec(name)?.[0];
  if (prefixed && stems.some((stem) => new RegExp(`^${prefixed}-\\d`).test(stripProjectCode(stem)))) return prefixed;
  return new RegExp(`^(?:${PHASE_NUMBER_PATTERN}|[A-Z][A-Z0-9_]+)(?=[-_ ]|$)`).exec(name)?.[0] ?? directoryName;
}

export function identifyPlan(stem: string, phase: string, hasPeers: boolean): { id: string; number: string } {
  const name = stem.startsWith(`${phase}-`) ? stem : stripProjectCode(stem);
  if (!name || (normalizeId(name) === normalizeId(phase) && !hasPeers))
    return { id: `${padPhaseNumber(phase)}-01`, number: '01' };

  const segments = name.split('-');
  const prefix = segments.slice(0, phase.split('-').length).join('-');
  const hasPhase =
    name !== prefix &&
    (normalizeId(prefix) === normalizeId(phase) || new RegExp(`^${PHASE_NUMBER_PATTERN}-\\d+[a-z]?(-|$)`).test(name));
  const rest = hasPhase ? name.slice(prefix.length + 1) : name;
  const number = new RegExp(`^${PHASE_NUMBER_PATTERN}(?=-|$)`).exec(rest)?.[0] ?? rest;
  return { id: `${hasPhase ? prefix : padPhaseNumber(phase)}-${number}`, number };
}

export function parseQuickTaskId(stem: string, directoryName: string): string {
  return stem || (/^(\d{6}-[a-z0-9]{3}|\d+)(?=-|$)/.exec(directoryName)?.[0] ?? directoryName);
}

/** The names that a plan's summary may have; the first is the one to write. */
export function listSummaryNames(fileName: string, id: string | null): string[] {
  const defaultName = fileName.replace(/PLAN(?!.*PLAN)/, 'SUMMARY');
  const numbered = /^(.*)PLAN-(\d+[a-z]?)/.exec(fileName);
  const afterPlan = numbered
    ? [`${numbered[1]}SUMMARY-${numbered[2]}.md`, `${numbered[0]}-SUMMARY.md`, fileName.replace(/\.md$/, '-SUMMARY.md')]
    : [];
  return [defaultName, ...afterPlan, ...(id ? [`${id}-SUMMARY.md`] : [])];
}
