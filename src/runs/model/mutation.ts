// The results of mutation testing, and the requests for tests that kill surviving mutants.
import * as z from 'zod';
import type { RunSummary } from './model';
import { type Finder, flattenRunTree } from './tree';

const survivorSchema = z.object({
  /** Unique among all runs. */
  id: z.string(),
  /** Relative to the project root. */
  path: z.string(),
  /** One-based, on the branch that has the latest version of the plan's work. */
  line: z.int().positive(),
  /** Such as `> to >=`. */
  change: z.string(),
  /** Its index among the line's mutants that have the same `change`. */
  occurrence: z.int().nonnegative(),
});

export const mutationSchema = z.object({
  /** Identifies the accepted tasks whose lines were mutated. */
  revision: z.string(),
  /** The commit that the survivors' lines refer to. */
  commit: z.string(),
  /** The run's last iteration whose lines were mutated. A later repair gets mutants of its own. */
  iteration: z.int().optional(),
  tested: z.int().nonnegative(),
  /** The selected mutants for which the time budget did not suffice. */
  untested: z.int().nonnegative().optional(),
  survived: z.array(survivorSchema),
});

export type SurvivingMutant = z.infer<typeof survivorSchema>;
export type MutationResult = z.infer<typeof mutationSchema>;
export type MutationSummary = Pick<MutationResult, 'tested' | 'untested' | 'survived'>;

/** One repair that adds tests. It is recorded on the run whose branch has the mutated lines. */
export interface TestRequest {
  /** Counts the run's requests from 1. */
  number: number;
  mutantIds: string[];
  /** Null until the mutants have been tested again. */
  outcome: string | null;
}

/** Aggregates the results of `run` and its descendants. Returns null if no mutant was tested. */
export function summarizeMutation<R extends RunSummary>(run: R, find: Finder<R>): MutationSummary | null {
  const results = flattenRunTree(run, find).flatMap(({ mutation }) => mutation ?? []);
  const tested = results.reduce((sum, result) => sum + result.tested, 0);
  const untested = results.reduce((sum, result) => sum + (result.untested ?? 0), 0);
  return tested ? { tested, untested, survived: results.flatMap(({ survived }) => survived) } : null;
}

export function describeMutation({ tested, untested, survived }: MutationSummary): string {
  const untestedNote = untested ? ` The time budget left ${untested} more untested.` : '';
  return `The tests detected ${tested - survived.length} of ${tested} ${tested === 1 ? 'mutant' : 'mutants'}.${untestedNote}`;
}
