// Turns a verifier's answer into the status of each success criterion. A test counts only if the runner saw it pass.
import * as z from 'zod';
import { getFileRole, getFileStem } from '../audit/change/file-roles';
import type { TestResult } from '../checks/reports/test-result';
import { type Criterion, CRITERION_STATUSES } from '../runs/model/criteria';
import { formatList, toSentence, toSingleLine } from '../util/format';

const MAX_TEXT_LENGTH = 1000;
const MAX_LISTED_TESTS = 150;
/** A suite of up to this size is listed in full. */
const SMALL_SUITE_SIZE = 30;

const textSchema = z
  .string()
  .transform((text) => toSingleLine(text, MAX_TEXT_LENGTH))
  .catch('');
/** A single string stands for a list of one, and an entry that YAML read as a mapping is joined again. */
const textListSchema = z.preprocess(
  (value) =>
    [value ?? []]
      .flat()
      .map((entry: unknown) => (entry && typeof entry === 'object' ? Object.entries(entry).flat().join(': ') : entry)),
  z.array(textSchema).transform((texts) => texts.filter(Boolean)),
);
const entrySchema = z.object({
  id: z.coerce.number().optional().catch(undefined),
  text: textSchema,
  status: z.string().trim().toLowerCase().pipe(z.enum(CRITERION_STATUSES)).catch('unchecked'),
  evidence: textSchema,
  tests: textListSchema.default([]),
});
const answerSchema = z.object({
  criteria: z.array(entrySchema.nullable().catch(null)).catch([]),
  warnings: textListSchema.default([]),
});

export const createUncheckedCriterion = (text: string): Criterion => ({
  text,
  status: 'unchecked',
  evidence: '',
  tests: [],
});

const splitTestName = (name: string): string => ` ${name.replace(/\s*(::|›|>|#)\s*|\s+/g, ' ').trim()} `;

/** `name` may omit the file, the suites and the parameters, but not part of a word. */
function findNamedTests(name: string, results: TestResult[]): TestResult[] {
  const suffix = splitTestName(name);
  return results.filter((test) =>
    [test.id, `${test.file ?? ''} ${test.name}`].some((fullName) =>
      [fullName, fullName.replace(/\[.*\]$/, '')].some((variant) => splitTestName(variant).endsWith(suffix)),
    ),
  );
}

function assessCriterion(text: string, entry: z.infer<typeof entrySchema>, results: TestResult[]): Criterion {
  const hasStatus = (name: string, status: TestResult['status']): boolean =>
    findNamedTests(name, results).some((test) => test.status === status);
  const failed = entry.tests.filter((name) => hasStatus(name, 'failed'));
  const passed = entry.tests.filter((name) => !failed.includes(name) && hasStatus(name, 'passed'));
  const unseen = entry.tests.filter((name) => !failed.includes(name) && !passed.includes(name));
  const isUnmet = failed.length > 0 || entry.status === 'unmet';
  const evidence = [
    entry.tests.length ? toSentence(entry.evidence) : entry.evidence,
    failed.length > 0 && `Failing: ${formatList(failed)}.`,
    unseen.length > 0 && `The runner did not see these tests pass: ${formatList(unseen)}.`,
    passed.length > 0 && `${isUnmet ? 'These tests pass, and so miss it' : 'Passing'}: ${formatList(passed)}.`,
  ];
  const isSupported = entry.tests.length ? passed.length > 0 : entry.evidence !== '';
  const status = isUnmet ? 'unmet' : entry.status === 'met' && !isSupported ? 'unchecked' : entry.status;
  return { text, status, evidence: evidence.filter(Boolean).join(' '), tests: passed };
}

/** `answer` is the verifier's parsed YAML, of any shape. A criterion that it omits is unchecked. */
export function assessCriteria(
  texts: string[],
  answer: unknown,
  results: TestResult[],
): { criteria: Criterion[]; warnings: string[] } {
  const { criteria: entries = [], warnings = [] } = answerSchema.safeParse(answer).data ?? {};
  const criteria = texts.map((text, index) => {
    const entry = entries.find((candidate) => (candidate?.id ? candidate.id === index + 1 : candidate?.text === text));
    return entry ? assessCriterion(text, entry, results) : createUncheckedCriterion(text);
  });
  return { criteria, warnings };
}

/** Lists failures, then the tests that belong to `changedFiles`, and counts the other results in a last line. */
export function listTestsForVerifier(results: TestResult[], changedFiles: string[]): string[] {
  const tests = [...new Map(results.map((test) => [`${test.status}: ${toSingleLine(test.id)}`, test]))];
  const codeFiles = changedFiles.filter((file) => ['test', 'source'].includes(getFileRole(file)));
  const stems = new Set(codeFiles.map(getFileStem));
  // A runner that reports no file has the package or the class in the id.
  const words = new Set([...stems, ...codeFiles.map((file) => file.split('/').at(-2))]);
  const isRelated = ({ file, id }: TestResult): boolean =>
    file ? stems.has(getFileStem(file)) : id.split(/[^\w-]+/).some((word) => words.has(getFileStem(word)));
  const getRank = (test: TestResult): number => (test.status === 'failed' ? 0 : isRelated(test) ? 1 : 2);
  const lines = tests
    .filter(([, test]) => tests.length <= SMALL_SUITE_SIZE || getRank(test) < 2)
    .sort(([, left], [, right]) => getRank(left) - getRank(right))
    .slice(0, MAX_LISTED_TESTS)
    .map(([line]) => line);
  const omittedCount = tests.length - lines.length;
  return omittedCount ? [...lines, `Not listed: ${omittedCount} other results, whose tests you may name too.`] : lines;
}
