// The fake GitHub's Actions API: it serves the workflow on the remote's main, and lists the dispatched runs. The test
// executes them.
import { spawnSync } from 'node:child_process';
import { buildJsonResponse } from './fake-pulls';

const WORKFLOW = '~/actions/workflows/ralph-worktrees.yml';

export function addActionsRoutes(github, webUrl) {
  /** `{ id, run, status }`, oldest first. */
  github.rounds = [];
  github.secrets = [];
  const hasWorkflow = () =>
    spawnSync('git', ['-C', github.remote, 'cat-file', '-e', 'main:.github/workflows/ralph-worktrees.yml']).status ===
    0;
  const buildListResponse = (under, items) => ({
    ...buildJsonResponse({ total_count: items.length, [under]: items }),
    under,
  });
  const serializeRound = ({ id, run, status }) => ({
    id,
    status,
    display_title: `Ralph ${run}`,
    html_url: `${webUrl}/actions/runs/${id}`,
  });
  return {
    [`GET ${WORKFLOW}`]: () => hasWorkflow() && buildJsonResponse({ state: 'active' }),
    [`POST ${WORKFLOW}/dispatches`]({ body }) {
      if (!hasWorkflow()) return null;
      if (body.ref !== 'main') return buildJsonResponse({ message: `No ref found for: ${body.ref}` }, 422);
      github.rounds.push({ id: 7001 + github.rounds.length, run: body.inputs.run, status: 'queued' });
      return { status: 204, text: '' };
    },
    [`GET ${WORKFLOW}/runs`]: () =>
      hasWorkflow() && buildListResponse('workflow_runs', github.rounds.toReversed().map(serializeRound)),
    'GET ~/actions/runs/(\\d+)': (_, id) =>
      github.rounds
        .filter((round) => round.id === Number(id))
        .map((round) => buildJsonResponse(serializeRound(round)))[0],
    'GET ~/actions/secrets': () =>
      buildListResponse(
        'secrets',
        github.secrets.map((name) => ({ name })),
      ),
    'GET ~/actions/organization-secrets': () => buildListResponse('secrets', []),
  };
}
