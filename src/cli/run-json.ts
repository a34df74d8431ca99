// A run as `--json` prints it.
import path from 'node:path';
import { listRequestThreads } from '../runs/model/change-requests';
import type { Run, RunSummary } from '../runs/model/model';
import { summarizeMutation } from '../runs/model/mutation';
import { listAllIterations, listFlakyTests } from '../runs/model/queries';
import { findDeniedCommands, findOpenGate, findQuestionUrl, type Question } from '../runs/model/questions';
import { getItemLocation, listReviewItems } from '../runs/model/review-items';
import { type Finder, findGateOwner, flattenRunTree } from '../runs/model/tree';
import { listCriteria } from '../runs/report/criteria';

function toGateJson(gate: Question): object {
  const { id, kind, revision, title, reason, findings, document } = gate;
  return {
    id,
    kind,
    revision,
    title,
    reason,
    findings,
    files: gate.files,
    commands: findDeniedCommands(gate),
    path: document?.path,
    url: findQuestionUrl(gate),
  };
}

function toMutationJson(run: RunSummary, findRun: Finder<RunSummary>): object | null {
  const summary = summarizeMutation(run, findRun);
  const survived = summary?.survived.map(({ id, path: file, line, change }) => ({ id, path: file, line, change }));
  return summary && { tested: summary.tested, untested: summary.untested, survived };
}

export function toRunJson(
  run: RunSummary | Run,
  { findSummary: findRun, stateDirectory }: { findSummary: Finder<RunSummary>; stateDirectory: string },
): object {
  const listAttachments = ({ attachments = [] }: Pick<Question, 'attachments'>): object[] =>
    attachments.map(({ name, path: file }) => ({ name, path: path.join(stateDirectory, file) }));
  // A group that is waiting for a child run shows that child's gate.
  const gate = run.state === 'waiting' ? findOpenGate(findGateOwner(run, findRun)) : null;
  const { id, kind, title, worktree, branch, state, reason, code, iteration, costUsd, parent, externalWrites } = run;
  return {
    id,
    kind,
    title,
    plan: run.plan?.id ?? null,
    phase: run.phase?.queue ? null : (run.phase?.number ?? run.plan?.phase ?? null),
    parent,
    worktree,
    branch,
    state,
    reason,
    code,
    iteration,
    costUsd,
    prpPhase: run.kind === 'prp' ? run.prpPhase : null,
    strays: externalWrites,
    flakyTests: listFlakyTests(flattenRunTree(run, findRun)),
    mutation: toMutationJson(run, findRun),
    issue: run.issue?.number ?? null,
    on: run.remoteSession ? 'actions' : 'local',
    job: run.jobUrl,
    pullRequest: run.pullRequest?.url ?? null,
    pullRequestStatus: run.pullStatus,
    limitedUntil: run.limitedUntil && new Date(run.limitedUntil).toISOString(),
    gate: gate && { ...toGateJson(gate), attachments: listAttachments(gate) },
    criteria: listCriteria(run, findRun).map(({ owner, ...criterion }) => ({ ...criterion, run: owner.id })),
    tasks: run.tasks.map((task) => ({
      name: task.name,
      state: task.state,
      commit: task.commit,
      reason: task.reason,
      proof: task.proof,
    })),
    review: listReviewItems(run, findRun).map((reviewItem) => {
      const { id: itemId, kind: itemKind, state: itemState, title: itemTitle, note } = reviewItem.item;
      return {
        id: itemId,
        kind: itemKind,
        state: itemState,
        title: itemTitle,
        note,
        ...getItemLocation(reviewItem),
        attachments: listAttachments(reviewItem.item),
      };
    }),
    ...('iterations' in run && {
      notices: run.notices.map(({ text }) => text),
      warnings: run.verifierWarnings,
      changeRequests: run.changeRequests.map((request) => ({
        outcome: request.result?.outcome ?? null,
        threads: listRequestThreads(request).map(({ location, body, reply }) => ({ location, body, reply })),
      })),
      iterations: listAllIterations(run).map(
        ({ number, stage, title: iterationTitle, agentName, model, agent, judgement, commit }) => ({
          number,
          stage,
          title: iterationTitle,
          agent: agentName,
          model,
          outcome: agent?.outcome ?? null,
          verdict: judgement?.verdict ?? null,
          proof: judgement?.proof?.kind ?? null,
          reason: judgement?.reason ?? agent?.reason ?? '',
          commit,
          costUsd: agent?.costUsd ?? null,
          tokens: agent?.tokens ?? null,
        }),
      ),
    }),
  };
}
