import type { Plan, Problem } from '../plans/model/types';

export const formatProblem = (plan: Plan, { line, severity, message }: Problem): string =>
  `${plan.path}:${line}: ${severity}: ${message}`;
