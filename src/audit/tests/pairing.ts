// Matches each test with its successor: unchanged, moved, renamed, merged into another, or deleted.
import { memoize } from '../../util/memoize';
import { TokenIndex } from '../change/token-index';
import { computeCoverage, excludeItems, isValue, tokenizeTitle, WordBag } from '../change/tokens';
import { listAllWords, type Test } from './read-tests';

const MIN_SIMILARITY = 0.6;
const MIN_COVERAGE = 0.8;

const isSameLanguage = (left: Test, right: Test): boolean => left.language.collected === right.language.collected;

/** The tokens by which a `TokenIndex` finds similar tests. */
export const listSearchTokens = (test: Test): string[] => [
  test.path,
  ...tokenizeTitle(test.name),
  ...listAllWords(test),
];

const getWordBags = memoize((test: Test) => ({
  title: new WordBag(tokenizeTitle(test.name)),
  body: new WordBag(test.words),
  all: new WordBag(listAllWords(test)),
}));

/** A similar name compensates for a body that changed more. */
function computeTestSimilarity(oldTest: Test, test: Test): number {
  const [oldBags, bags] = [getWordBags(oldTest), getWordBags(test)];
  const names = oldBags.title.computeSimilarity(bags.title);
  const bodies = Math.max(oldBags.body.computeSimilarity(bags.body), oldBags.all.computeSimilarity(bags.all));
  const becameTable =
    test.repeats &&
    !oldTest.repeats &&
    names >= MIN_SIMILARITY &&
    computeCoverage(oldTest.calls, test.calls) >= MIN_COVERAGE;
  return names === 1 || becameTable ? MIN_SIMILARITY + bodies : bodies + (names >= 0.5 ? names / 3 : 0);
}

/** Each old test's successor. The most certain matches are made first. */
export function matchTests(before: Test[], after: Test[]): Map<Test, Test> {
  const pairs = new Map<Test, Test>();
  const unmatched = new Set(after);
  const addPair = (oldTest: Test, test: Test | undefined): void => {
    if (test && !pairs.has(oldTest) && unmatched.delete(test)) pairs.set(oldTest, test);
  };
  const keys: ((test: Test) => unknown[])[] = [
    ({ path, suite, name, words }) => [path, suite, name, words],
    ({ path, suite, name }) => [path, suite, name],
    ({ name, words }) => [name, words],
    // An empty body does not identify a test.
    ({ path, name, words, assertions }) => [path, words.length ? !name : name, words, assertions.map(({ key }) => key)],
  ];
  for (const getKey of keys) {
    const byKey = Map.groupBy([...unmatched].reverse(), (test) => JSON.stringify(getKey(test)));
    for (const oldTest of before)
      if (!pairs.has(oldTest)) addPair(oldTest, byKey.get(JSON.stringify(getKey(oldTest)))?.pop());
  }
  const index = new TokenIndex([...unmatched], listSearchTokens);
  before
    .filter((oldTest) => !pairs.has(oldTest))
    .flatMap((oldTest) =>
      index
        .findCandidates(listSearchTokens(oldTest))
        .filter((test) => isSameLanguage(oldTest, test) && !oldTest.name === !test.name)
        .map((test) => ({ old: oldTest, test, score: computeTestSimilarity(oldTest, test) }))
        .filter(({ score }) => score >= MIN_SIMILARITY),
    )
    .sort((left, right) => right.score - left.score)
    .forEach(({ old: oldTest, test }) => addPair(oldTest, test));
  return pairs;
}

/** Returns a predicate: whether the values in `words`, or its names if it has no values, are nearly all in `pool`. */
export function createContainmentTest(pool: string[]): (words: string[]) => boolean {
  const poolWords = new Set(pool);
  const texts = [...poolWords].filter((word) => word.startsWith('"')).join();
  // A string may have become a part of a longer one.
  const isInPool = (word: string): boolean =>
    poolWords.has(word) || (word.startsWith('"') && word.length > 3 && texts.includes(word.slice(1)));
  return (words) => {
    const values = words.filter(isValue);
    const data = values.filter((value) => value.split(' ').length < 3);
    const requiredWords = [...new Set(data.length ? data : values.length ? values : words)];
    return requiredWords.filter(isInPool).length / (requiredWords.length || 1) >= MIN_COVERAGE || !words.length;
  };
}

/**
 * Returns a predicate: whether a test became a row of `host`'s table, or a part of its body. `predecessor` is what
 * `host` was before.
 */
export function createFoldTest(host: Test, predecessor: Test | undefined): (oldTest: Test) => boolean {
  const oldWords = predecessor?.repeats === host.repeats ? listAllWords(predecessor) : [];
  const addedWords = excludeItems(listAllWords(host), oldWords);
  if (host.skipped || host.isSupport || !host.assertions.length || !addedWords.length) return () => false;
  const isAdded = createContainmentTest(addedWords);
  const hostWords = new Set(listAllWords(host));
  const gainedCount = host.assertions.length - (predecessor?.assertions.length ?? 0);
  return (oldTest) =>
    isSameLanguage(oldTest, host) &&
    (!oldTest.collected || host.collected) &&
    (host.repeats || gainedCount >= Math.max(1, oldTest.assertions.length)) &&
    isAdded(oldTest.words) &&
    computeCoverage(oldTest.calls, hostWords) >= 0.5;
}
