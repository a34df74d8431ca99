import * as z from 'zod';
import { configSchema } from './schema';

/** Builds the JSON Schema that editors use to validate `ralph-worktrees.yaml`. */
export function buildConfigJsonSchema(): object {
  return z.toJSONSchema(configSchema, {
    io: 'input',
    target: 'draft-7',
    override: ({ jsonSchema }) => {
      // A section whose keys are all commented out reads as null.
      if (jsonSchema.type === 'object') Object.assign(jsonSchema, { type: ['object', 'null'] });
    },
  });
}
