import { runCleanUps } from './temp';

export const mochaHooks = { afterEach: runCleanUps };
