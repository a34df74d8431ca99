import type { Problem, Task } from '../../model/types';
import type { ParsedPlan } from './types';

/** Returns a plan with defaults for everything that `content` omits. */
export function createParsedPlan(
  content: Partial<ParsedPlan['content']> & { title: string },
  problems: Problem[] = [],
): ParsedPlan {
  return {
    content: {
      type: null,
      wave: null,
      dependsOn: [],
      files: [],
      mustHaves: { truths: [], artifacts: [], keyLinks: [] },
      form: 'whole',
      tasks: [],
      items: { total: 0, done: 0 },
      context: [],
      authorRoots: [],
      requirements: [],
      userSetup: [],
      ...content,
    },
    problems: problems.filter(({ severity }) => severity === 'error'),
    warnings: problems.filter(({ severity }) => severity !== 'error'),
    isExcluded: false,
    dependencyLines: [],
    filesLine: 1,
  };
}

/** Returns a task for an agent, with defaults for everything that `fields` omits. */
export function createTask(fields: Partial<Task> & Pick<Task, 'name' | 'text' | 'line'>): Task {
  return { type: 'auto', human: false, ticked: false, files: [], verify: [], sections: [], options: [], ...fields };
}
