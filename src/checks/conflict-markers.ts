import { formatList } from '../util/format';

/** Whether git's conflict markers are left in a text. A line of "=" alone is a heading's underline, not a marker. */
export function hasConflictMarkers(text: string): boolean {
  return /^\uFEFF?(<{7}|>{7}) \S/m.test(text) || (/^<{7}\s*$/m.test(text) && /^>{7}\s*$/m.test(text));
}

export const formatConflictMarkerError = (files: string[]): string =>
  `Conflict markers remain in ${formatList(files, 10)}.`;
