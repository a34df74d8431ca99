import fs from 'node:fs';
import path from 'node:path';
import { getLoopFiles } from '../../planning/loop-files';
import { getPlanFormat } from '../../plans/formats/registry';
import { isTaskPlan } from '../../plans/formats/task';
import { relocateText } from '../../plans/parsing/author-root';
import { formatBulletList, formatInlineCode } from '../../prompts/markdown';
import type { Prompt, TemplateValues } from '../../prompts/template';
import type { RunReader } from '../../run-context/context';
import { loadRunTemplates } from '../../run-context/locations';
import type { TaskSpec } from '../../runs/model/events';
import type { PlanRun } from '../../runs/model/model';
import { getProjectDirectory } from '../../runs/model/paths';
import { readText } from '../../util/files';
import { listAcceptanceFiles } from '../../verification/acceptance-tests';
import { listRunningPeers } from '../../verification/findings';

export function buildTaskPrompt(
  ctx: RunReader<PlanRun>,
  task: TaskSpec,
  index: number,
  commonValues: TemplateValues,
): Prompt {
  const { run } = ctx;
  const { spec, plan } = run;
  const templates = loadRunTemplates(run);
  const projectDir = getProjectDirectory(run);
  const relocatePaths = (text: string): string => relocateText(text, spec.authorRoots, projectDir);
  const exists = (file: string): boolean => fs.existsSync(path.resolve(projectDir, file));

  const { loopState, learnings } = getLoopFiles(run);
  const { files, preamble } = getPlanFormat(plan.path).buildPromptContext(plan, projectDir);
  const hasLearnings = readText(path.join(projectDir, learnings)) !== templates.render('LEARNINGS.md');
  // The prompt quotes the task. Only a New Task's plan has decisions that all of its tasks need.
  const readingList = [
    ...new Set([...(hasLearnings ? [learnings] : []), ...files, ...spec.context.map(relocatePaths)]),
  ].filter((file) => exists(file) && (file !== plan.path || isTaskPlan(plan)));
  const readingOrder = readingList.map((file, position) => `${position + 1}. ${formatInlineCode(file)}`).join('\n');
  const peerFiles = listRunningPeers(ctx).flatMap((peer) =>
    peer.spec.files.filter((file) => !spec.files.includes(file)),
  );
  const acceptanceFiles = listAcceptanceFiles(run).concat(
    run.parent ? listAcceptanceFiles(ctx.services.getRun(run.parent)) : [],
  );
  const answers = run.tasks.slice(0, index).filter((earlier) => earlier.human);
  const precondition = templates.renderPart('precondition', /<precondition[\s>]/i.test(task.text));

  return templates.renderPrompt('task.md', {
    ...commonValues,
    PLAN_ID: plan.id,
    PLAN_PATH: plan.path,
    PHASE: plan.phase ?? 'none',
    TASK_NUMBER: index + 1,
    TASK_COUNT: spec.tasks.length,
    TASK: relocatePaths([preamble, task.text, precondition].filter(Boolean).join('\n\n')),
    LOOP_STATE: loopState,
    READING_ORDER: readingOrder,
    READING: templates.renderPart('reading', readingList.length, { READING_ORDER: readingOrder }),
    ACCEPTANCE_TESTS: templates.renderPart('acceptance-tests', acceptanceFiles.length, {
      FILES: formatBulletList(acceptanceFiles.map(formatInlineCode)),
    }),
    PEERS: templates.renderPart('peer-files', peerFiles.length, {
      FILES: formatBulletList(peerFiles.map(formatInlineCode)),
    }),
    ANSWERS: templates.renderPart('answers', answers.length, {
      ANSWERS: formatBulletList(
        answers.map(
          ({ name, reason, state }) =>
            `${name}: ${reason || (state === 'deferred' ? 'a person looks at it later' : 'approved')}`,
        ),
      ),
    }),
  });
}
