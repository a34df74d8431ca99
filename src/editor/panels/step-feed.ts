import { readActivity } from '../../runs/journal/activity';
import { type Step, type Steps, stepSchema } from '../../webview/protocol/messages';

const MAX_STEP_COUNT = 200;
const MAX_TEXT_LENGTH = 1000;
const SIGNAL = /[*`]*\bEXIT_SIGNAL[*`]*:.*$/;
const BORDER = /(?:^|\s)(?:-{3,}|`{3,})\s*$/;

/** The tail of each followed iteration's activity log. Each read takes only what was appended since the last. */
export class StepFeed {
  private tails = new Map<number, (Steps & { offset: number }) | null>();

  follow(iterations: number[]): void {
    this.tails = new Map(iterations.map((iteration) => [iteration, this.tails.get(iteration) ?? null]));
  }

  readUpdates(stateDirectory: string, runId: string): Steps[] {
    return [...this.tails].flatMap(([iteration, tail]) => {
      const { steps: added, offset } = readActivity(stateDirectory, runId, iteration, tail?.offset);
      if (offset === tail?.offset) return [];
      const steps = [...(tail?.steps ?? []), ...added.slice(-MAX_STEP_COUNT).flatMap(parseStep)].slice(-MAX_STEP_COUNT);
      const total = (tail ? tail.earlier + tail.steps.length : 0) + added.length;
      const update = { iteration, steps, earlier: total - steps.length };
      this.tails.set(iteration, { ...update, offset });
      return [{ ...update, steps: steps.flatMap(stripExitSignal) }];
    });
  }
}

/**
 * The exit signal block is for the runner. Steps are single lines, so the block either ends a step or arrives as one
 * step per line.
 */
function stripExitSignal(step: Step): Step[] {
  if (step.kind !== 'message') return [step];
  const text = step.text.replace(SIGNAL, '').replace(BORDER, '').trim();
  return text ? [{ ...step, text }] : [];
}

function parseStep(line: unknown): Step[] {
  const { data } = stepSchema.safeParse(line);
  if (!data) return [];
  return [data.text.length > MAX_TEXT_LENGTH ? { ...data, text: `${data.text.slice(0, MAX_TEXT_LENGTH)}…` } : data];
}
