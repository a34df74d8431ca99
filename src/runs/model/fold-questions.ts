// The part of the fold that handles gates and review items.
import type { QuestionSpec, TimedEvent } from './events';
import type { Run, RunChange, TaskProgress } from './model';
import { findOpenGate, listReportedIssues, listRunItems, type Question, QUESTIONS } from './questions';

function addQuestion(run: Run, spec: QuestionSpec, at: string, halts: boolean): RunChange {
  const number = run.questionsAsked + 1;
  const question = {
    ...spec,
    id: `${run.id}.${number}`,
    number,
    openedAt: at,
    halts,
    state: 'open' as const,
    note: '',
  };
  return { questions: [...(halts ? listRunItems(run) : run.questions), question], questionsAsked: number };
}

export function applyGateOpened(run: Run, { gate, at }: TimedEvent<'gate-opened'>): RunChange {
  return addQuestion(run, gate, at, true);
}

export function applyGateAnswered(run: Run, { id, approved, note, by, at }: TimedEvent<'gate-answered'>): RunChange {
  const question = id ? run.questions.find((open) => open.id === id) : findOpenGate(run);
  if (!question) return {};
  const answer = { question, approved, note, by, at };
  return {
    // Queued in the same event, so that a crash right after an answer is detected as a crash.
    state: 'queued',
    reason: '',
    failures: 0,
    answer,
    questions: listRunItems(run),
    answers: [...run.answers, answer],
    ...QUESTIONS[question.kind][approved ? 'approve' : 'reject']?.(run, answer),
  };
}

export function applyItemRaised(run: Run, { item, at }: TimedEvent<'item-raised'>): RunChange {
  const isDeferredTask = (index: number): boolean => item.kind === 'checkpoint' && index === item.task;
  const tasks = run.tasks.map((task, index): TaskProgress =>
    isDeferredTask(index) ? { ...task, state: 'deferred', acceptedAt: run.iteration } : task,
  );
  return { ...addQuestion(run, item, at, false), tasks };
}

export function applyItemRevised(run: Run, { id, item }: TimedEvent<'item-revised'>): RunChange {
  const reviseItem = ({ number, openedAt, halts, state, note, returned }: Question): Question => ({
    ...item,
    id,
    number,
    openedAt,
    halts,
    state,
    note,
    returned,
  });
  return { questions: run.questions.map((question) => (question.id === id ? reviseItem(question) : question)) };
}

/** Returns the run's tasks without the approval that passing `item` gave. */
function withdrawApproval({ tasks }: Run, item: Question): TaskProgress[] {
  if (item.state !== 'passed' || !QUESTIONS[item.kind].pass) return tasks;
  return tasks.map((task, index) =>
    index === item.task && task.state === 'approved'
      ? { ...task, state: task.human ? 'deferred' : 'unverified', reason: item.reason }
      : task,
  );
}

export function applyItemAnswered(run: Run, { id, state, note, at }: TimedEvent<'item-answered'>): RunChange {
  const question = run.questions.find((item) => item.id === id);
  if (!question) return {};
  const answer = { question: { ...question, state, note }, approved: state !== 'issue', note, by: null, at };
  return {
    questions: run.questions.map((item) => (item === question ? answer.question : item)),
    answers: [...run.answers, answer],
    ...(state === 'passed' ? QUESTIONS[question.kind].pass?.(run, answer) : { tasks: withdrawApproval(run, question) }),
  };
}

/** A pass or a skip that was given during the repair applies to the old code, so a repair reopens the item too. */
export function applyItemReturned(run: Run, entry: TimedEvent<'item-returned'>): RunChange {
  const { id, outcome, repair, asks, at } = entry;
  const issueCount = listReportedIssues(run, id).length;
  const round = entry.round ?? issueCount;
  const itemRepairs = [...run.itemRepairs, { id, round, outcome, at }];
  const item = run.questions.find((question) => question.id === id);
  if (!item || (item.state !== 'issue' && !repair)) return { itemRepairs };
  // An issue that was reported during the repair still needs its own.
  const state = item.state === 'issue' && round < issueCount ? 'issue' : 'open';
  const returnedItem: Question = { ...item, ...asks, state, returned: { outcome, repair } };
  return {
    itemRepairs,
    questions: run.questions.map((question) => (question === item ? returnedItem : question)),
    tasks: withdrawApproval(run, item).map((task, index) =>
      asks?.kind === 'held' && index === item.task ? { ...task, reason: `${asks.title}.` } : task,
    ),
  };
}
