// The questions that a run asks the user, and the table of each answer's effect on the run.
import { ITEM_STATES } from './constants';
import type { EventOf, QuestionSpec, TaskSpec } from './events';
import type { Run, RunChange, RunSummary } from './model';

export type Question = QuestionSpec & {
  id: string;
  /** Counts the run's questions from 1. */
  number: number;
  openedAt: string;
  /** True for a gate: the run waits until it is answered. A run has at most one. */
  halts: boolean;
  /** A gate is always open. Any other question is a review item, and stays when it is answered. */
  state: (typeof ITEM_STATES)[number];
  /** The note of the latest answer. */
  note: string;
  /** The outcome of the last issue that was reported on this item. */
  returned?: Omit<EventOf<'item-returned'>, 'type' | 'id' | 'round'>;
};

export interface Answer {
  question: Question;
  approved: boolean;
  note: string;
  /** The author, for an answer by comment. */
  by: string | null;
  at: string;
}

type AnswerEffect = (run: Run, answer: Answer) => RunChange;

const approveTask: AnswerEffect = (run, { question, note }) => ({
  tasks: run.tasks.map((task, index) =>
    index === question.task
      ? {
          ...task,
          state: 'approved',
          reason: note || (task.human ? '' : task.reason),
          acceptedAt: task.acceptedAt ?? run.iteration,
        }
      : task,
  ),
});

const ITEM_ANSWERS = 'Pass it, skip it, or report an issue, which gets a repair.';

interface QuestionDefinition {
  /** Completes "Review …". */
  subject: string;
  /** User-facing description of what each answer does. */
  answers: string;
  /** If there is no effect, the workflow finds the answer in `run.answers` and handles it. */
  approve?: AnswerEffect;
  reject?: AnswerEffect;
  /** What passing it does, as a review item. An issue always gets a repair. */
  pass?: AnswerEffect;
}

export const QUESTIONS: Record<Question['kind'], QuestionDefinition> = {
  checkpoint: {
    subject: 'a checkpoint',
    answers: 'Approving goes on, and later agents get your note; requesting changes gets a repair.',
    approve: (run, answer) => ({ ...approveTask(run, answer), answer: null }),
    pass: approveTask,
  },
  held: {
    subject: 'flagged work',
    answers:
      'Approving keeps this work, if its checks pass. Requesting changes drops it, and an agent tries again with your note.',
    approve: (run, { question }) => ({ waived: [...run.waived, ...(question.findings ?? [])] }),
    reject: () => ({ toJudge: null, waived: [] }),
    pass: approveTask,
  },
  permission: {
    subject: 'a permission',
    answers: 'Approving allows this for the rest of this run; requesting changes tells the agent to do without.',
  },
  conflict: {
    subject: 'a conflict',
    answers: 'Fix the files there and approve, and they are validated again; or request changes from another agent.',
  },
  verification: {
    subject: 'verification',
    answers:
      'Approving accepts the phase as it is. Requesting changes gives your note and this report to an agent, and verifies again.',
    approve: (run) => (run.phase && run.verification ? { verification: { ...run.verification, accepted: true } } : {}),
    reject: () => ({ verification: null }),
  },
  plan: {
    subject: 'the plan',
    answers:
      'Approving starts the implementation, and lets the runner run its validation commands. Requesting changes gets a revised plan.',
  },
  pr: {
    subject: 'the pull request',
    answers:
      'Approving marks it ready for review; merging it stays with you. Requesting changes gets a repair and a new review.',
  },
  check: {
    subject: 'a corrected check',
    answers:
      'Approving lets it stand for the original, in every task with the same correction. Requesting changes holds an agent to the original.',
    reject: () => ({ toJudge: null }),
  },
  'human-check': { subject: 'what the plan asks a person to check', answers: ITEM_ANSWERS },
  unverified: { subject: 'work that is not verified', answers: ITEM_ANSWERS, pass: approveTask },
  plans: { subject: 'plans that nobody approved', answers: ITEM_ANSWERS },
  finding: { subject: "the reviewer's finding", answers: ITEM_ANSWERS },
};

export function findOpenGate(run: RunSummary | null | undefined): Question | null {
  return run?.questions.find(({ halts }) => halts) ?? null;
}

export const listRunItems = (run: RunSummary): Question[] => run.questions.filter(({ halts }) => !halts);

/** Neither passed nor skipped. */
export const isUnsettled = ({ state }: Pick<Question, 'state'>): boolean => state === 'open' || state === 'issue';

/** The answers to one kind of gate, oldest first. */
export function listGateAnswers<Kind extends Question['kind']>(
  run: Run,
  kind: Kind,
): (Answer & { question: { kind: Kind } })[] {
  return run.answers.filter(
    (answer): answer is Answer & { question: { kind: Kind } } => answer.question.halts && answer.question.kind === kind,
  );
}

/** Lists the answers to the review item `id`, oldest first. */
export const listItemAnswers = (run: Run, id: string): Answer[] =>
  run.answers.filter(({ question }) => question.id === id);

/** Lists the issues that were reported on the review item `id`. Each starts a round of repair. */
export const listReportedIssues = (run: Run, id: string): Answer[] =>
  listItemAnswers(run, id).filter(({ approved }) => !approved);

export const findDeniedCommands = (question: Question): string[] | undefined =>
  question.kind === 'permission' ? question.commands : undefined;
export const findQuestionUrl = (question: Question): string | undefined =>
  question.kind === 'pr' ? question.url : undefined;
export const listQuestionOptions = (question: Question): TaskSpec['options'] =>
  (question.kind === 'checkpoint' && question.options) || [];

export function findCorrectionKey(run: RunSummary): string | undefined {
  const gate = findOpenGate(run);
  return gate?.kind === 'check' ? gate.correction.key : undefined;
}
