// The largest plan observed in public projects is 98 KB with 16 tasks, and the largest project has 121 plans.
export const MAX_PLAN_BYTES = 2 * 1024 * 1024;
export const MAX_PLANS = 20_000;
export const MAX_TASKS = 500;
export const MAX_ITEMS = 5000;
export const MAX_FRONTMATTER_LINES = 2000;
export const MAX_FRONTMATTER_LENGTH = 128 * 1024;
export const MAX_COMMAND_LENGTH = 64 * 1024;
