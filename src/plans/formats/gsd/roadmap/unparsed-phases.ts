// Detects a roadmap phase that was not parsed, which a milestone would otherwise skip silently.
import { getPhaseSortKey, normalizeId, PHASE_NUMBER_PATTERN } from '../../../model/names';
import { findSectionEnd, parseHeading } from '../../../parsing/markdown';
import { splitCells } from '../../../parsing/table';
import { BACKLOG, isMarkedShipped, markShippedLines, type PhaseMention } from './roadmap-lines';

const TITLE = new RegExp(String.raw`^(?:\d+[.)] )?[^\w|]{0,12}Phase (${PHASE_NUMBER_PATTERN})\**(?::|\s[-–—]+\s)`, 'i');
const NUMBERED_HEADING = /^#{2,5} \p{L}+ \d+:/u;
const OPEN_STATUS = /^\W*(not started|in progress|pending|planned|planning|to ?do|ready|blocked|executing)\W*$/i;
const DEFERRED =
  /\b(future|later|backlog|ideas|deferred|postponed|dropped|removed|cancell?ed|superseded|out of scope)\b/i;
const FINISHED = /✓|~~|\b(completed?|done|skipped|moved to|(merged|folded|absorbed) into)\b/i;
const NO_PHASE_MESSAGE = 'No phase was found. Give each a heading such as "### Phase 1: Name".';

/** Finds the first line that describes open work but produced no phase, with a message that says how to fix it. */
export function findUnparsedPhase(
  prose: string[],
  mentions: PhaseMention[],
): { lineIndex: number; message: string } | null {
  const named = mentions.filter(({ form }) => form !== 'row');
  const knownNumbers = new Set(
    mentions.flatMap(({ form, done, shipped, number }) =>
      form !== 'row' || (done && !shipped) ? normalizeId(number) : [],
    ),
  );
  const rows = new Map(
    mentions.flatMap(({ form, lineIndex, number }) => (form === 'row' ? [[lineIndex, number]] : [])),
  );
  // Phases before the first that is listed were archived with their milestone.
  const [firstSortKey = ''] = named.map(({ number }) => getPhaseSortKey(number)).sort();
  let deferredUntil = 0;
  for (const [lineIndex, shipped] of markShippedLines(prose).entries()) {
    const line = prose[lineIndex] ?? '';
    const heading = parseHeading(line);
    if (heading && heading.level > 1 && DEFERRED.test(line))
      deferredUntil = Math.max(deferredUntil, findSectionEnd(prose, lineIndex));
    if (shipped || lineIndex < deferredUntil || DEFERRED.test(line)) continue;
    const isOpenRow = rows.has(lineIndex) && splitCells(line).some((cell) => OPEN_STATUS.test(cell));
    const titleNumber = TITLE.exec(line)?.[1];
    // `4a` is a part of phase 4.
    const isOpenTitle =
      titleNumber &&
      getPhaseSortKey(titleNumber) > firstSortKey &&
      !knownNumbers.has(normalizeId(titleNumber.replace(/[a-z]$/i, ''))) &&
      !isMarkedShipped(line) &&
      !FINISHED.test(line);
    const number = isOpenRow ? rows.get(lineIndex) : isOpenTitle && titleNumber;
    // A row such as `10-12` is a range.
    if (number && !knownNumbers.has(normalizeId(number)) && !BACKLOG.test(number) && !number.includes('-')) {
      const message = `Phase ${number} has no heading, so it would not be run. Give it one such as "### Phase ${number}: Name", or mark it here as complete or deferred.`;
      return { lineIndex, message };
    }
    if (!named.length && NUMBERED_HEADING.test(line)) return { lineIndex, message: NO_PHASE_MESSAGE };
  }
  return named.length || prose.some(isMarkedShipped) ? null : { lineIndex: 0, message: NO_PHASE_MESSAGE };
}
