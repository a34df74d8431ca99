// Normalizes and orders the ids of phases and plans.
import { capitalize } from '../../util/format';

const PROJECT_CODE = /^[A-Za-z]\w*(\.\d+)?[-_ ](?=\d)/;
export const PHASE_NUMBER_PATTERN = String.raw`\d+[A-Za-z]?(?:\.\d+)*`;

/** `02-01` and `2-1` are one id; `2.10` and `2.1` are not. */
export function normalizeId(id: string): string {
  return id.toLowerCase().replace(/(?<!\d)0+(?=\d)/g, '');
}

/** `02` for `2`, and `02.1` for `2.1`. */
export const padPhaseNumber = (phase: string): string => phase.replace(/^\d(?!\d)/, '0$&');

export function stripProjectCode(name: string): string {
  return name.replace(PROJECT_CODE, '');
}

export function parsePhaseName(directoryName: string, phase: string): string {
  return capitalize(stripProjectCode(directoryName).slice(phase.length).replace(/[-_]+/g, ' ').trim());
}

export function compareText(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}

/** Sorts as GSD does: `2 < 2.1 < 2.10 < 2A < 3 < 100`, and free ids last. */
export function getPhaseSortKey(phase: string): string {
  return phase
    .toUpperCase()
    .replace(/\d+/g, (digits) => digits.padStart(12, '0'))
    .replaceAll('-', '!');
}
