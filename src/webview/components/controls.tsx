import type { VNode } from 'preact';
import type { Control } from '../protocol/views';
import { Button } from './button';

const CONTROLS: Record<Control, [title: string, icon: string, isNextStep: boolean]> = {
  start: ['Start Loop', 'play', true],
  resume: ['Resume', 'debug-continue', true],
  editPlan: ['Edit Plan', 'edit', false],
  requestChanges: ['Request Changes', 'request-changes', false],
  runApp: ['Run App', 'play', false],
  accept: ['Accept Task', 'check', false],
  skip: ['Skip Plan', 'debug-step-over', false],
  discard: ['Discard Run', 'trash', false],
  retry: ['Retry Now', 'refresh', true],
  merge: ['Merge', 'git-merge', true],
  pr: ['Create Pull Request', 'git-pull-request', false],
  pause: ['Pause', 'debug-pause', false],
  stop: ['Stop', 'debug-stop', false],
  undo: ['Undo Merge', 'discard', false],
  clean: ['Clean Up', 'trash', false],
};

const START_TITLES: Record<string, string> = { phase: 'Run Phase', milestone: 'Run Milestone' };

interface ControlsProps {
  controls: Control[];
  /** What Start would run, where that is not a plan. */
  starts?: string;
  /** Something else on the page is the next step. */
  isQuiet?: boolean;
  /** A run other than the panel's run. */
  runId?: string;
}

export function Controls({ controls, starts, isQuiet, runId }: ControlsProps): VNode {
  const nextStep = !isQuiet && controls.find((control) => CONTROLS[control][2]);
  return (
    <>
      {controls.map((control, index) => (
        // Keyed by index, so that the focus stays when Pause turns into Resume.
        <Button
          key={index}
          variant={control === nextStep ? 'primary' : 'secondary'}
          icon={CONTROLS[control][1]}
          onPress={{ type: 'control', control, runId }}
        >
          {(control === 'start' && START_TITLES[starts ?? '']) || CONTROLS[control][0]}
        </Button>
      ))}
    </>
  );
}
