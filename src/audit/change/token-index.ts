// Bounds a search for similar items, so that comparing every item with every other is never quadratic.

/** Up to this many items, a search returns them all. */
const MAX_EXHAUSTIVE_COUNT = 100;
const MAX_CANDIDATE_COUNT = 24;

export class TokenIndex<T> {
  private itemsByToken?: Map<string, T[]>;

  constructor(
    private readonly items: T[],
    private readonly listTokens: (item: T) => string[],
  ) {}

  /** The items that may be similar to one with `tokens`: in a large index, those that share its rarest tokens. */
  findCandidates(tokens: string[]): T[] {
    if (this.items.length <= MAX_EXHAUSTIVE_COUNT) return this.items;
    const itemsByToken = (this.itemsByToken ??= this.buildIndex());
    const postings = [...new Set(tokens)].map((token) => itemsByToken.get(token) ?? []);
    const candidates = new Set<T>();
    for (const item of postings
      .sort((left, right) => left.length - right.length)
      .values()
      .flatMap((items) => items)) {
      if (candidates.add(item).size === MAX_CANDIDATE_COUNT) break;
    }
    return [...candidates];
  }

  private buildIndex(): Map<string, T[]> {
    const itemsByToken = new Map<string, T[]>();
    for (const item of this.items) {
      for (const token of new Set(this.listTokens(item))) {
        if (!itemsByToken.get(token)?.push(item)) itemsByToken.set(token, [item]);
      }
    }
    return itemsByToken;
  }
}
