// Parses a roadmap's free-form "Depends on" line.
import { getPhaseSortKey, normalizeId, PHASE_NUMBER_PATTERN } from '../../../model/names';
import { getIndentWidth } from '../../../parsing/markdown';

const RANGE = String.raw`(${PHASE_NUMBER_PATTERN})(?:\s*(?:[-–]|\.\.|to|through)\s*(?:phase\s*)?(${PHASE_NUMBER_PATTERN}))?`;
const LIST = String.raw`${RANGE}(?:\s*(?:,\s*and|,|and|&|\+|/)\s*${RANGE})*`;
const NAMED_LISTS = new RegExp(String.raw`(?:^|\bphases?\s*)(${LIST})(?![\w])`, 'g');
/** Text after these markers is an annotation, and may name phases that are not dependencies. */
const ANNOTATION =
  /\([^)]*\)?|(?:\s[-–—]+\s(?!\s*(?:phase\s*)?\d)|\b(?:in )?parallel\b|\bindependent|\bnot\b|\balongside\b).*/g;

const DEPENDS_ON = /^[\s>*_+-]*(?:depends[ _-]on|dependencies)[\s*_]*:[\s*_]*(.*)/i;
const BULLET = /^\s*(?:[-*+]|\d+\.)\s+/;
/** An item such as `2 API keys`, whose number is not a phase number. */
const COUNT = /^\d+ (?!(?:and|to|through)\b)\p{L}/iu;
const OTHER_FIELD = /^#|^\W*(?!phase)\p{L}[\p{L} ()]*\**:/iu;

interface PhaseReference {
  number: string;
  name: string;
}

const isBetween = (number: string, first: string, last: string): boolean =>
  getPhaseSortKey(first) <= getPhaseSortKey(number) && getPhaseSortKey(number) <= getPhaseSortKey(last);

/** The phases from `first` to `last`, with the decimal ones between them. */
export function filterPhasesInRange<P extends PhaseReference>(phases: P[], first: string, last: string): P[] {
  return phases.filter(({ number }) => isBetween(number, first, last));
}

/**
 * Returns the entries under "Depends on" in `section`, from that line and a list below it. `lineIndex` is that line's
 * index.
 */
export function findDependsOnEntries(section: string): { lineIndex: number; entries: string[] } {
  const lines = section.split('\n');
  const lineIndex = lines.findIndex((line) => DEPENDS_ON.test(line));
  if (lineIndex < 0) return { lineIndex: 0, entries: [] };
  const [label = '', ...rest] = lines.slice(lineIndex);
  const inline = DEPENDS_ON.exec(label)?.[1]?.trim();
  const below = rest.filter((line) => line.trim());
  // If the label is itself a list item, its sibling items are other fields.
  const isItem = (line: string): boolean =>
    BULLET.test(line) && (!BULLET.test(label) || getIndentWidth(line) > getIndentWidth(label));
  const end = below.findIndex((line) => !isItem(line));
  const items = below.slice(0, end < 0 ? undefined : end).map((line) => line.replace(BULLET, ''));
  if (inline) return { lineIndex, entries: [inline, ...items.filter((item) => /^\**phases? \d/i.test(item))] };
  return {
    lineIndex,
    entries: items.length
      ? items.filter((item) => !COUNT.test(item))
      : below.slice(0, 1).filter((line) => !OTHER_FIELD.test(line)),
  };
}

/**
 * Returns the phase numbers that `line` names, whether or not they exist. Defaults to the previous phase if none can be
 * parsed.
 */
export function parsePhaseDependencies(
  line: string,
  earlierPhases: PhaseReference[],
  allPhases: PhaseReference[],
): string[] {
  const previous = earlierPhases.slice(-1).map(({ number }) => number);
  const text = line
    .toLowerCase()
    .replace(/[*`[\]]/g, '')
    .trim();
  if (/^(nothing|none|no\b|n\/a|[-–—]+$|independent|standalone)/.test(text)) return [];
  const dependencyText = text.replace(ANNOTATION, ' ').trim();
  const numbered = [...dependencyText.matchAll(NAMED_LISTS)].flatMap(([, list = '']) =>
    [...list.matchAll(new RegExp(RANGE, 'g'))].flatMap(([, first = '', last]) =>
      last ? filterPhasesInRange(allPhases, first, last).map(({ number }) => number) : first,
    ),
  );
  if (numbered.length)
    return numbered.map(
      (named) => allPhases.find(({ number }) => normalizeId(number) === normalizeId(named))?.number ?? named,
    );
  const referencedPhases = /\b(all|every\w*)\b/.test(dependencyText)
    ? earlierPhases
    : earlierPhases.filter(({ name }) => name && dependencyText.includes(name.toLowerCase()));
  return referencedPhases.length ? referencedPhases.map(({ number }) => number) : previous;
}

/** A field with a bold label. The colon may be full-width, and inside or outside the emphasis. */
const LABELLED_FIELD = /^[\s>+-]*(?:\* +)?\*\*[^*\n]+(?:[:：]\s*\*\*|\*\*\s*[:：])(.*)$/gm;
/** A number that is not a part of an identifier such as `R1` or `AUTH-01`. */
const STANDALONE_NUMBER = new RegExp(String.raw`(?<![A-Za-z\d.]|[A-Za-z]-)(${PHASE_NUMBER_PATTERN})`);

/**
 * Lists the `earlierPhases` that are named by a field of `section` whose value is only a list of phases, such as
 * `Fase 1 y Fase 2`. Its label, in any language, may mean "Depends on", so they add to the default dependency.
 */
export function listReferencedPhases(section: string, earlierPhases: PhaseReference[]): string[] {
  return [...section.matchAll(LABELLED_FIELD)].flatMap(([, value = '']) => {
    const parts = value.replace(/[(（][^)）]*[)）]?/g, ' ').split(STANDALONE_NUMBER);
    const numbers = parts.filter((_part, index) => index % 2 === 1).map(normalizeId);
    const gaps = parts.filter((_part, index) => index % 2 === 0);
    const wordCounts = gaps.map((gap) => gap.match(/[\p{L}\p{M}]+/gu)?.length ?? 0);
    // A lone number with no word before it is a count, as in `2 plans`.
    const isCount = numbers.length < 2 && wordCounts[0] === 0;
    if (isCount || wordCounts[0]! > 1 || wordCounts.some((count) => count > 2)) return [];
    const isRangeEnd = (index: number): boolean => index > 0 && /[-–~〜]/.test(gaps[index]!);
    return numbers
      .flatMap((last, index) =>
        filterPhasesInRange(earlierPhases, numbers[isRangeEnd(index) ? index - 1 : index]!, last),
      )
      .map(({ number }) => number);
  });
}
