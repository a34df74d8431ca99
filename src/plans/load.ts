import path from 'node:path';
import { LRUCache } from 'lru-cache';
import { computeDigest } from '../util/text';
import { createParsedPlan } from './formats/common/parsed-plan';
import type { ParsedPlan, PlanFile, PlanFormat, PlanLoader, PlanProgress } from './formats/common/types';
import type { Plan } from './model/types';
import type { ProjectShape } from './parsing/author-root';
import { describeReadError, readPlanText } from './parsing/read-file';

/** By a digest of the parser's inputs. Each member of a phase reads all the plans of that phase. */
const parsedPlans = new LRUCache<string, ParsedPlan>({ max: 100 });

export function createUnreadablePlan({ location }: PlanFile, cause: string): ParsedPlan {
  const message = `The plan cannot be read: ${cause}.`;
  return createParsedPlan({ title: `Plan ${location.id}` }, [{ line: 1, severity: 'error', message }]);
}

function parseCached(format: PlanFormat, text: string, id: string, project: ProjectShape): ParsedPlan {
  const key = computeDigest(JSON.stringify([format.id, id, project]) + text);
  const parsed = parsedPlans.get(key) ?? format.parse(text, id, project);
  parsedPlans.set(key, parsed);
  return parsed;
}

export function loadPlan(format: PlanFormat, projectRoot: string, file: PlanFile, project: ProjectShape): ParsedPlan {
  try {
    return parseCached(format, readPlanText(path.join(projectRoot, file.location.path)), file.location.id, project);
  } catch (error) {
    return createUnreadablePlan(file, describeReadError(error));
  }
}

export function loadProgress(
  format: PlanFormat,
  projectRoot: string,
  { location, hasSummary }: PlanFile,
): PlanProgress {
  if (!hasSummary || !location.summaryPath || !format.parseSummary) return { state: 'open', warning: null };
  try {
    return format.parseSummary(readPlanText(path.join(projectRoot, location.summaryPath)));
  } catch {
    return { state: 'done', warning: 'cannot be read' };
  }
}

/** Builds the plans of `requestedFiles`, and those of `files` that they depend on. */
export function buildPlans(
  format: PlanFormat,
  files: PlanFile[],
  requestedFiles: PlanFile[],
  getLoadedPlan: PlanLoader,
): Plan[] {
  if (format.link) return format.link(files, requestedFiles, getLoadedPlan);
  return requestedFiles.map((file) => {
    const loaded = getLoadedPlan(file);
    // A warning may be about open work in a plan that seems done.
    const warnings = file.location.archived ? [] : loaded.warnings;
    return {
      format: format.id,
      ...file.location,
      ...loaded.content,
      dependencies: [],
      done: format.isDone(loaded),
      summaryWarning: null,
      leftOutOfPhase: false,
      problems: [...loaded.problems, ...warnings].sort((a, b) => a.line - b.line),
    };
  });
}
