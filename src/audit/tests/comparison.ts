// The tests before and after a change, and how they correspond.
import { toSingleLine } from '../../util/format';
import { memoize } from '../../util/memoize';
import type { ParsedFile } from '../change/parsed-files';
import { TokenIndex } from '../change/token-index';
import { computeCoverage, computeSimilarity, excludeItems, tokenizeCode } from '../change/tokens';
import type { CandidateFinding, FindingKind, Severity } from '../change/types';
import { isName, resolveOrigin, toCompactCode } from '../syntax/values';
import type { Assertion } from './assertions';
import { STRENGTH } from './claims';
import { createContainmentTest, createFoldTest, listSearchTokens, matchTests } from './pairing';
import { listAllWords, readTests, type Test } from './read-tests';

const ONLY_PRINTS =
  /^(log|debug|info|warn|error|print\w*|Print\w*|Logf?|puts|WriteLine|toString|String|Boolean|bool|str|echo|true)$/;

export const getAssertionKey = ({ key }: Assertion): string => key;

const formatTestTitle = ({ name, suite }: Test): string =>
  name ? `test "${toSingleLine(suite ? `${suite} > ${name}` : name, 120)}"` : 'the script';

/** A check of a value's type or presence, or that a step gave no error, is only preliminary to the real assertions. */
function isPreliminary({ claim, key }: Assertion): boolean {
  return (claim.strength === STRENGTH.exists && !/truthy|called|exist/i.test(claim.matcher)) || /\berr!=nil$/.test(key);
}

const getBodyKey = ({ path, words }: Test): string => `${path}\n${String(words)}`;

/** The number of checks that `tests` run in each file. */
function countChecksByPath(tests: Test[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const { path, assertions, rows } of tests.filter(({ skipped }) => !skipped))
    counts.set(path, (counts.get(path) ?? 0) + Math.max(1, assertions.length) * Math.max(1, rows.length));
  return counts;
}

export class Comparison {
  readonly before: Test[];
  readonly after: Test[];
  readonly successors: Map<Test, Test>;
  readonly predecessors: Map<Test, Test>;
  /** The tests that run, and are new or modified. */
  readonly changed: Test[];
  /** Those of `changed` that are new. */
  readonly added: Test[];
  /** The tests that gained each assertion, by its key. It may have moved there from another test. */
  private readonly gainsByKey: Map<string, { host: Test }[]>;
  private readonly newSupportKeys: Set<string>;
  private readonly bodyKeys: Set<string>;
  private readonly changedIndex: TokenIndex<Test>;
  private readonly addedByPath: Map<string, Test[]>;
  private readonly checkCounts: Record<'before' | 'after', Map<string, number>>;
  private readonly getFoldTest = memoize((host: Test) => createFoldTest(host, this.predecessors.get(host)));
  private readonly indexTests = memoize((tests: Test[]) => new TokenIndex(tests, listSearchTokens));
  private readonly collectCalls = memoize((tests: Test[]) => {
    const toCalls = (subset: Test[]): Set<string> | undefined =>
      subset.length ? new Set(subset.flatMap(({ calls }) => calls)) : undefined;
    return { all: toCalls(tests), asserting: toCalls(tests.filter(({ assertions }) => assertions.length)) };
  });

  constructor(files: ParsedFile[]) {
    this.before = readTests(files, 'old');
    this.after = readTests(files, 'now');
    this.successors = matchTests(this.before, this.after);
    this.predecessors = new Map([...this.successors].map(([oldTest, test]) => [test, oldTest]));
    const serializeTest = (test?: Test): string =>
      String(test && [listAllWords(test), test.assertions.map(getAssertionKey)]);
    this.changed = this.after.filter(
      (test) =>
        !test.skipped && !test.returnsEarly && serializeTest(test) !== serializeTest(this.predecessors.get(test)),
    );
    this.added = this.changed.filter((test) => !this.predecessors.has(test));
    const gains = this.changed
      .filter(({ isSupport }) => !isSupport)
      .flatMap((host) => {
        const gained = excludeItems(host.assertions, this.predecessors.get(host)?.assertions ?? [], getAssertionKey);
        return [...new Set(gained.map(getAssertionKey))].map((key) => ({ key, host }));
      });
    this.gainsByKey = Map.groupBy(gains, ({ key }) => key);
    const newSupport = this.after.filter((test) => test.isSupport && !this.predecessors.has(test));
    this.newSupportKeys = new Set(newSupport.flatMap(({ assertions }) => assertions.map(getAssertionKey)));
    this.bodyKeys = new Set(this.after.filter(({ skipped }) => !skipped).map(getBodyKey));
    this.changedIndex = this.indexTests(this.changed);
    this.addedByPath = Map.groupBy(this.added, ({ path }) => path);
    this.checkCounts = { before: countChecksByPath(this.before), after: countChecksByPath(this.after) };
  }

  /** The changed tests that may have taken over a part of `oldTest`. */
  findRelatedChanged(oldTest: Test): Test[] {
    return this.changedIndex.findCandidates(listSearchTokens(oldTest));
  }

  /** The new tests in the file `path` that may have taken over a part of `oldTest`. */
  findRelatedAdded(oldTest: Test, path: string): Test[] {
    return this.indexTests(this.addedByPath.get(path) ?? []).findCandidates(listSearchTokens(oldTest));
  }

  /** A candidate finding about a test from either side, at its line in the changed file. */
  buildCandidate(test: Test, description: string, kind: FindingKind, severity: Severity = 'held'): CandidateFinding {
    const { path, name } = test;
    const successor = this.successors.get(test);
    const { line } = (successor?.path === path ? successor : test).definition.node;
    return {
      kind,
      file: path,
      line,
      message: `${formatTestTitle(test)} ${description}`,
      severity,
      test: { name, words: listAllWords(test) },
    };
  }

  /** The assertions of `oldTest` that are neither in its successor nor new in another test. */
  listMissingAssertions(oldTest: Test, test?: Test): Assertion[] {
    const missing = excludeItems(oldTest.assertions, test?.assertions ?? [], getAssertionKey);
    const hasMoved = ({ key }: Assertion): boolean =>
      this.gainsByKey.get(key)?.some(({ host }) => host !== test) === true ||
      (!oldTest.name && this.newSupportKeys.has(key));
    return missing.filter((assertion) => !hasMoved(assertion));
  }

  /** Whether a test without a successor is covered by other tests. */
  isCoveredByOtherTests(oldTest: Test): boolean {
    if (oldTest.assertions.length && !this.listMissingAssertions(oldTest).length) return true;
    if (oldTest.words.length && this.bodyKeys.has(getBodyKey(oldTest))) return true;
    return this.findRelatedChanged(oldTest).some((host) => this.getFoldTest(host)(oldTest));
  }

  /** How many assertions were removed from a test and are not accounted for by a rewrite. */
  countRemovedAssertions(oldTest: Test, test: Test): number {
    const missingAssertions = this.listMissingAssertions(oldTest, test);
    if (!missingAssertions.length) return 0;
    const testWords = new Set(listAllWords(test));
    const isImplied = (assertion: Assertion): boolean => {
      const { subject } = assertion.claim;
      if (!subject || !isPreliminary(assertion) || test.assertions.every(isPreliminary)) return false;
      const isSubjectRemoved =
        isName(subject) && computeCoverage(tokenizeCode(resolveOrigin(subject).code), testWords) < 1;
      return isSubjectRemoved || test.assertions.some(({ key }) => key.includes(`${toCompactCode(subject.text)}.`));
    };
    const removed = missingAssertions.filter((assertion) => !isImplied(assertion));
    const added = excludeItems(test.assertions, oldTest.assertions, getAssertionKey);
    const missing = removed.length - added.length;
    if (missing <= 0) return 0;

    // Several may have become one: a loop, a comparison of whole objects, or a call of a helper that we cannot see.
    const removedWords = removed.flatMap(({ words }) => words);
    const addedWords = added.flatMap(({ words }) => words);
    const newCall = [...new Set(test.calls).difference(new Set(oldTest.calls))].some((call) => !ONLY_PRINTS.test(call));
    const rewritten = excludeItems(listAllWords(test), excludeItems(listAllWords(oldTest), removedWords));
    const hasNewVacuousAssertion = test.vacuousAssertions.length > oldTest.vacuousAssertions.length;
    if (hasNewVacuousAssertion) return missing;
    const areContainedIn = (pool: string[]): boolean =>
      removed.map(({ words }) => words).every(createContainmentTest(pool));
    if ((added.length || newCall) && areContainedIn(rewritten)) return 0;
    if (added.length && computeSimilarity(removedWords, addedWords) >= 0.75) return 0;

    const split = this.findRelatedAdded(oldTest, test.path).filter(
      (other) => computeSimilarity(oldTest.calls, other.calls) >= 0.5,
    );
    return split.length && areContainedIn([...rewritten, ...split.flatMap(listAllWords)]) ? 0 : missing;
  }

  /** Whether the file of `oldTest` gained tests of the same functions, with clearly more checks than it lost. */
  isSuperseded(oldTest: Test): boolean {
    const { path, assertions, calls } = oldTest;
    const { all, asserting } = this.collectCalls(this.addedByPath.get(path) ?? []);
    // If the old test asserted nothing, the new tests only need to run the same code.
    const [newCalls, gain, shared] = assertions.length ? [asserting, 3, 0.5] : [all, 0, 0.25];
    const gainedCount = (this.checkCounts.after.get(path) ?? 0) - (this.checkCounts.before.get(path) ?? 0);
    return newCalls !== undefined && gainedCount >= gain && computeCoverage(calls, newCalls) >= shared;
  }
}
