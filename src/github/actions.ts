// The parts of the GitHub Actions API that the workflow needs.
import * as z from 'zod';
import type { GitHubApi } from './api';
import { catchRefusal } from './errors';

export const WORKFLOW_FILE = 'ralph-worktrees.yml';

const repositorySchema = z.object({
  private: z.boolean(),
  default_branch: z.string(),
  permissions: z.object({ push: z.boolean() }).optional(),
});
const roundSchema = z
  .object({ display_title: z.string(), status: z.string().nullable(), html_url: z.string() })
  .transform((run) => ({ title: run.display_title, hasEnded: run.status === 'completed', url: run.html_url }));

type Round = z.infer<typeof roundSchema>;

export class Actions {
  private readonly workflowPath: string;

  constructor(
    private readonly api: GitHubApi,
    private readonly repo: string,
  ) {
    this.workflowPath = `${repo}/actions/workflows/${WORKFLOW_FILE}`;
  }

  getRepository(): Promise<z.infer<typeof repositorySchema>> {
    return this.api.get(this.repo, repositorySchema);
  }

  /** Such as `active` or `disabled_manually`. Null where GitHub does not know the workflow. */
  findWorkflowState(): Promise<string | null> {
    const schema = z.object({ state: z.string() }).transform(({ state }) => state);
    return catchRefusal(this.api.get(this.workflowPath, schema), () => null, [404]);
  }

  /** Lists the secrets of the repository and of its organisation. Returns null if this account may not read them. */
  async listSecretNames(): Promise<string[] | null> {
    const listSecrets = (endpoint: string): Promise<{ name: string }[]> =>
      this.api.list(`${this.repo}/actions/${endpoint}`, {}, z.object({ name: z.string() }), 'secrets');
    const repositorySecrets = await catchRefusal(listSecrets('secrets'), () => null, [403, 404]);
    if (!repositorySecrets) return null;
    const organizationSecrets = await catchRefusal(listSecrets('organization-secrets'), () => [], [403, 404, 422]);
    return [...repositorySecrets, ...organizationSecrets].map(({ name }) => name);
  }

  /** A retry may start the workflow twice, which costs an idle round and no more. */
  async dispatch(branch: string, runId: string): Promise<void> {
    const body = { ref: branch, inputs: { run: runId } };
    await this.api.retry(() => this.api.write('POST', `${this.workflowPath}/dispatches`, body, z.unknown()));
  }

  /** Returns the one workflow run with `id`, or an empty list if it has been deleted. */
  listRoundsById(id: string): Promise<Round[]> {
    const schema = roundSchema.transform((round) => [round]);
    return catchRefusal(this.api.get(`${this.repo}/actions/runs/${encodeURIComponent(id)}`, schema), () => [], [404]);
  }

  /** Lists the workflow's latest rounds for a run, newest first. Their titles contain `runId`. */
  async listRounds(runId: string): Promise<Round[]> {
    const schema = z.object({ workflow_runs: z.array(roundSchema) });
    const page = await catchRefusal(this.api.get(`${this.workflowPath}/runs?per_page=100`, schema), () => null, [404]);
    return (page?.workflow_runs ?? []).filter(({ title }) => title.includes(runId));
  }
}
