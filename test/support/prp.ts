// A project with PRP enabled: a bare remote, the real gh against a fake GitHub, and an agent that writes artifacts.
import path from 'node:path';
import { startFakeGitHub } from './fake-github';
import { makeProject } from './project';
import { requireTool } from './tools';

/** A scripted agent. Flags that a test raises make it misbehave. */
export async function runPrpAgent({ stage, prompt, write, isRaised, fs, waitFor }) {
  const artifact = /`(\.claude\/PRPs\/[^`]*)`, titled|Write `([^`]*)`|the plan in `([^`]*)` and asks/
    .exec(prompt)
    .slice(1)
    .find(Boolean);
  if (isRaised('idle')) return;
  if (isRaised('slow')) await waitFor('go');
  if (stage === 'investigate') {
    write(
      artifact,
      '# Investigation: Greeting\n\n## Problem Statement\n\nNobody is greeted.\n\n### Affected Files\n\n| File |\n|---|\n| `greet.txt` |\n',
    );
  }
  if (stage === 'plan') {
    const extraTask = prompt.includes('Say it twice') ? '### Task 2: Say it twice\n\n' : '';
    const validation = '## Validation Commands\n\n### Level 1: UNIT_TESTS\n\n```bash\ngrep -q hello greet.txt\n```\n';
    write(
      artifact,
      `# Feature: Greeting\n\n## Summary\n\nGreet people.\n\n## Step-by-Step Tasks\n\n### Task 1: CREATE greet.txt\n\n${extraTask}${validation}`,
    );
    if (isRaised('eager')) write('early.txt', 'too soon\n');
  }
  if (stage === 'implement') {
    write('greet.txt', isRaised('wrong') ? 'bye\n' : 'hello\n');
    write(artifact, '# Implementation Report\n\n## Summary\n\nPeople are greeted.\n');
    const plan = /approved plan in `([^`]*)`/.exec(prompt)[1];
    fs.mkdirSync('.claude/PRPs/plans/completed', { recursive: true });
    fs.renameSync(plan, `.claude/PRPs/plans/completed/${plan.split('/').at(-1)}`);
  }
  if (stage === 'review') write(artifact, '---\nrecommendation: approve\n---\n## Summary\n\nFine.\n');
}

export async function makePrpProject(
  mochaContext,
  { prp = {}, github: options = {}, config = {}, env = {}, ...rest } = {},
) {
  requireTool(mochaContext, 'gh');
  const github = await startFakeGitHub({
    issues: [{ number: 7, title: 'Greet people', body: 'They should be greeted.' }],
    permissions: { maintainer: 'write', passerby: 'read' },
    ...options,
  });
  const project = makeProject({
    agent: runPrpAgent,
    ...rest,
    config: { ...config, prp: { enabled: true, ...prp } },
    env: { ...github.env, ...env, PATH: [github.bin, env.PATH ?? process.env.PATH].join(path.delimiter) },
  });
  const remote = path.join(project.root, 'remote.git');
  project.git('init', '-q', '--bare', remote);
  github.remote = remote;
  project.git('remote', 'add', 'origin', remote);
  project.git('push', '-q', 'origin', 'main');
  /** The heading of each comment that the runner posted. */
  const listCommentHeadings = () =>
    github.comments
      .filter(({ author }) => author === 'runner-account')
      .map(({ body }) => body.split('\n')[0].replace(/^#+ /, ''));
  return { project, github, remote, listCommentHeadings };
}
