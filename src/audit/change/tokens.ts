// Code as a bag of words, which stays the same when the code is reformatted, renamed or moved.

const WORD = /"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`]*`|-?\d[\w.]*|[\p{L}_$][\p{L}\d_$]*/gu;
const BOILERPLATE =
  /^(assert\w*|expect\w*|to[A-Z]\w*|\w*[eE]quals?|require|should|test|it|t|ok|self|this|const|let|var|mut|final|new|async|await|function|func|fn|def|void|public|return|if|for|in|of|is|with|as|got|want|err|nil|Test|Errorf?|Fatalf?)$/;

/** Names and values, without the words that every test has. A string keeps one leading quote. */
export function tokenizeCode(text: string): string[] {
  // The rows of a JUnit table are strings of values.
  const expanded = text.replace(/@CsvSource\([^]*?\}\s*\)/g, (table) =>
    table.replace(/"/g, ' ').replace(/'?\b([a-z]\w*)'?/gi, '"$1"'),
  );
  return (expanded.match(WORD) ?? [])
    .filter((word) => !BOILERPLATE.test(word))
    .map((word) => (/^["'`]/.test(word) ? `"${word.slice(1, -1).replace(/\\(["'])/g, '$1')}` : word));
}

/** The lower-case words of a title or of a name in any case style. */
export function tokenizeTitle(title: string): string[] {
  const words =
    title
      .replace(/([a-z\d])([A-Z])/g, '$1 $2')
      .toLowerCase()
      .match(/[\p{L}\d]+/gu) ?? [];
  return words.filter((word) => !/^(tests?|should|it|the|a|an|when)$/.test(word));
}

export function isValue(word: string): boolean {
  return /^["\d-]/.test(word);
}

/** Multiset difference: `items` without one occurrence for each of `others`. */
export function excludeItems<T>(items: T[], others: T[], key: (item: T) => unknown = (item) => item): T[] {
  const counts = new Map<unknown, number>();
  for (const other of others) counts.set(key(other), (counts.get(key(other)) ?? 0) + 1);
  return items.filter((item) => {
    const remaining = counts.get(key(item)) ?? 0;
    counts.set(key(item), remaining - 1);
    return remaining <= 0;
  });
}

/** A multiset of words. */
export class WordBag {
  private readonly counts = new Map<string, number>();
  private readonly size: number;

  constructor(words: string[]) {
    this.size = words.length;
    for (const word of words) this.counts.set(word, (this.counts.get(word) ?? 0) + 1);
  }

  /** From 0, nothing shared, to 1, the same words. Takes time in proportion to the smaller bag. */
  computeSimilarity(other: WordBag): number {
    if (other.size < this.size) return other.computeSimilarity(this);
    let sharedCount = 0;
    for (const [word, count] of this.counts) sharedCount += Math.min(count, other.counts.get(word) ?? 0);
    return sharedCount && (2 * sharedCount) / (this.size + other.size);
  }
}

export const computeSimilarity = (left: string[], right: string[]): number =>
  new WordBag(left).computeSimilarity(new WordBag(right));

/** The fraction of the distinct `words` that are in `pool`. */
export function computeCoverage(words: string[], pool: string[] | Set<string>): number {
  const [distinctWords, poolSet] = [[...new Set(words)], pool instanceof Set ? pool : new Set(pool)];
  return distinctWords.length ? distinctWords.filter((word) => poolSet.has(word)).length / distinctWords.length : 1;
}
