// Selects the roadmap phases that STATE.md counts.
import { normalizeId } from '../../../model/names';
import { findSectionEnd, parseHeading } from '../../../parsing/markdown';
import {
  findPhaseEnd,
  findPhaseMentions,
  isPhaseHeading,
  type PhaseMention,
  toProseLines,
} from '../roadmap/roadmap-lines';

/**
 * If milestones have headings, returns the phases under that of `milestone`. Phases inside `<details>` have shipped.
 */
function filterMilestoneMentions(prose: string[], mentions: PhaseMention[], milestone: string | null): PhaseMention[] {
  let inDetails = false;
  const visibleLines = prose.map((line) => {
    if (/<\/?details/.test(line)) inDetails = !line.includes('</details');
    return inDetails ? '' : line;
  });
  const mentionsByForm = ['heading', 'box'].map((expectedForm) =>
    mentions.filter(({ form, lineIndex }) => form === expectedForm && visibleLines[lineIndex]),
  );
  const isMilestoneHeading = (line: string): boolean =>
    !isPhaseHeading(line) &&
    !!parseHeading(line)
      ?.title.split(/[^\w.]+/)
      .includes(milestone ?? ' ');
  const sections = visibleLines.flatMap((line, start) =>
    isMilestoneHeading(line) ? [[start, findSectionEnd(visibleLines, start)] as const] : [],
  );
  const isInMilestone = ({ lineIndex }: PhaseMention): boolean =>
    sections.some(([start, end]) => lineIndex > start && lineIndex < end);
  return (
    [...mentionsByForm.map((group) => group.filter(isInMilestone)), ...mentionsByForm].find(({ length }) => length) ??
    []
  );
}

interface CountedPhase {
  /** As written in the roadmap. */
  number: string;
  name: string;
  complete: boolean;
  requirements: string[];
}

/** Lists the current milestone's phases. `milestone` is its version, if STATE.md has one. */
export function listMilestonePhases(text: string, milestone: string | null): CountedPhase[] {
  const prose = toProseLines(text);
  const mentions = findPhaseMentions(prose);
  const mentionsByNumber = Map.groupBy(mentions, ({ number }) => normalizeId(number));
  const phases = filterMilestoneMentions(prose, mentions, milestone)
    .filter(({ number }) => !/^0+$/.test(number))
    .map((mention) => {
      const { number, name, lineIndex, done } = mention;
      const sameNumber = mentionsByNumber.get(normalizeId(number)) ?? [];
      const requirementsLine = prose
        .slice(lineIndex, findPhaseEnd(prose, mention))
        .find((line) => /^\W*Requirements\W/i.test(line));
      return {
        number,
        name,
        // If milestones reuse a number, the last mention belongs to the current milestone.
        complete:
          done || ['box', 'row'].some((expectedForm) => sameNumber.findLast(({ form }) => form === expectedForm)?.done),
        requirements: requirementsLine?.match(/\b[A-Z][A-Z\d]*(?:-[A-Z\d]+)*-\d+[a-z]?\b/g) ?? [],
      };
    });
  return [...new Map(phases.map((phase) => [normalizeId(phase.number), phase])).values()];
}
