// Extracts the checks that a task leaves to the user.
import type { Task } from '../../../model/types';
import { readFrontmatter } from '../../../parsing/frontmatter';
import { dedent, findSectionEnd, parseHeading, stripFences } from '../../../parsing/markdown';
import { extractElements, readAttribute } from '../../../parsing/markup';

/** Whether the task is a checkpoint that only asks for verification, so that no later task depends on the answer. */
export function isDeferrableCheckpoint({ type, text }: Pick<Task, 'type' | 'text'>): boolean {
  const gate = readAttribute(/<task\b[^>]*>/.exec(text)?.[0] ?? '', 'gate');
  return /^checkpoint:human[-_ ]verify$/i.test(type) && gate?.toLowerCase() !== 'blocking-human';
}

export function listHumanChecks({ human, text }: Pick<Task, 'human' | 'text'>): string[] {
  const checks = human ? [] : extractElements(text, ['human-check'], { anywhere: true });
  return checks.map(({ body }) => dedent(body)).filter(Boolean);
}

interface ManualTest {
  test: string;
  expected: string;
  why: string;
}

/**
 * Parses the manual tests of a verification report: from its frontmatter, or else from its "Human Verification"
 * headings.
 */
export function parseManualTests(report: string): ManualTest[] {
  const { data, body } = readFrontmatter(report);
  const toTrimmedText = (value: unknown): string => (typeof value === 'string' ? value.trim() : '');
  const listed = [data.human_verification ?? []].flat().map((entry: unknown) => {
    const { test = entry, expected, why_human: why } = Object(entry) as Record<string, unknown>;
    return { test: toTrimmedText(test), expected: toTrimmedText(expected), why: toTrimmedText(why) };
  });
  if (listed.some(({ test }) => test)) return listed.filter(({ test }) => test);
  const lines = body.split('\n');
  const prose = stripFences(lines);
  const start = prose.findIndex((line) => /^human verification/i.test(parseHeading(line)?.title ?? ''));
  const end = start < 0 ? 0 : findSectionEnd(prose, start);
  return prose.flatMap((line, index) => {
    const heading = index > start && index < end && parseHeading(line);
    if (!heading) return [];
    return {
      test: heading.title.replace(/^\d+\.\s*/, ''),
      expected: lines
        .slice(index + 1, findSectionEnd(prose, index))
        .join('\n')
        .trim(),
      why: '',
    };
  });
}
