/** Separate from the schema, so that the CLI's help does not have to load it. */
export const STRATEGIES = ['merge', 'squash', 'rebase'] as const;
export type Strategy = (typeof STRATEGIES)[number];
