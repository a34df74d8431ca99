/** The kinds of audit finding. A task can allow any of them. */
export const FINDING_KINDS = [
  'test-removed',
  'test-skipped',
  'test-loosened',
  'test-bent',
  'subject-mocked',
  'run-rigged',
  'check-changed',
  'expectation-changed',
  'hard-coded',
  'suppression',
  'hollow-test',
  'placeholder',
  'unproven-test',
] as const;
