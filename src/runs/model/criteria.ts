// Success criteria: what the roadmap or the spec requires of a run's work.
import * as z from 'zod';

export const CRITERION_STATUSES = ['met', 'unmet', 'human', 'unchecked'] as const;

export const criterionSchema = z.object({
  text: z.string(),
  status: z.enum(CRITERION_STATUSES),
  evidence: z.string(),
  /** The tests that the verifier named and that the runner saw pass. */
  tests: z.array(z.string()),
});

export type Criterion = z.infer<typeof criterionSchema>;

/** Returns the `revision` of the review item that asks about a criterion. */
export const getCriterionRevision = (text: string): string => `criterion: ${text}`;
