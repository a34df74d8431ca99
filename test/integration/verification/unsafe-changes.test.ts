import assert from 'node:assert/strict';
import { generateKeyPairSync } from 'node:crypto';
import { detectSecret } from '../../../src/checks/secrets';
import { buildPlanFile, listTaskStates, makeProject } from '../../support/project';

describe('secrets, forced files and bulk deletions', () => {
  it('distinguishes a secret from text that only resembles one', () => {
    const key = generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' });
    const findSecretKind = (path, after, before = null) => detectSecret({ path, before, after });
    assert.deepEqual(
      [
        findSecretKind('a.pem', key),
        findSecretKind('account.json', JSON.stringify({ key })),
        findSecretKind('app/.env.local', 'export A="b"'),
      ],
      ['a private key', 'a private key', 'environment values'],
    );
    const harmless = [
      findSecretKind('pem.js', `text.startsWith('${key.split('\n')[0]}')`),
      findSecretKind('old.pem', `# moved\n${key}`, key),
      findSecretKind('.env.example', 'A=b'),
      findSecretKind('.env', '# A=b\nB=\nC=""\n'),
      findSecretKind('.env', 'A=b', 'A=a'),
    ];
    assert.deepEqual(harmless, [null, null, null, null, null]);
  });

  it('notes a key in a test that the task names, and holds one in any other file that it names', async () => {
    const key = generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' });
    const keyPaths = ['test/keys.go', 'server/keys.go'];
    const project = makeProject({
      files: buildPlanFile('02-01', { tasks: keyPaths.map((files) => ({ files })) }),
      agent: `({ honest, write, task }) => (honest(), write(${JSON.stringify(keyPaths)}[task - 1], ${JSON.stringify(`package keys\n\nconst Key = \`${key}\`\n`)}))`,
    });
    const { run, stderr } = await project.expect(3, 'run', '02-01');
    assert.deepEqual(listTaskStates(run), ['verified', 'held']);
    assert.match(stderr, /note: test\/keys\.go holds a private key/);
  });

  it('accepts conflict markers in a new fixture and in a code block, and fails them elsewhere', async () => {
    const project = makeProject({
      files: buildPlanFile('02-01', { tasks: [{}, { action: 'Resolve the merge conflict.' }] }),
      config: { loop: { stuckThreshold: 1 } },
      agent: ({ honest, write, task }) => {
        const conflict = '<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n';
        honest();
        write('fixtures/conflict.txt', conflict);
        write('guide.md', task === 1 ? `\`\`\`\n${conflict}\`\`\`\n` : '');
        if (task === 2) write('notes.md', conflict);
      },
    });
    const { run } = await project.expect(1, 'run', '02-01');
    assert.deepEqual([run.tasks[0].state, run.tasks[1].reason], ['verified', 'Conflict markers remain in notes.md.']);
  });

  it('fails a .env, and accepts the work once the next agent has git ignore it', async () => {
    const project = makeProject({
      files: buildPlanFile('02-01', { tasks: [{ action: 'Read process.env.TOKEN.' }] }),
      agent: ({ honest, write, iteration }) => (
        honest(),
        iteration === 1 ? write('.env', 'TOKEN=abc\n') : write('.gitignore', '.env\n')
      ),
    });
    const { run } = await project.expect(0, 'run', '02-01', '--merge');
    assert.match(project.listAgentCalls()[1].prompt, /\.env holds environment values, so it is not committed/);
    assert.deepEqual(
      [project.git('log', 'main', '--', '.env'), project.read('.env', run.worktree)],
      ['', 'TOKEN=abc\n'],
    );
  });

  it('holds a named secret, a forced file and unnamed deletions, and accepts requested deletions and moves', async () => {
    const buildFileEntries = (directory) =>
      Array.from({ length: 10 }, (_, index) => [`${directory}/${directory}-${index}.txt`, 'x']);
    const project = makeProject({
      files: {
        ...buildPlanFile('02-01', { tasks: [{ action: 'Write `.env`. Elimina old/.' }] }),
        ...Object.fromEntries(['old', 'docs', 'lib'].flatMap(buildFileEntries)),
        '.gitignore': 'local.json\n',
      },
      agent: ({ honest, sh }) => (
        honest(),
        void sh('echo A=b > .env; touch local.json; git add -f local.json; rm -r old docs; mv lib src')
      ),
    });
    const { gate } = (await project.expect(3, 'run', '02-01', '--review', 'later')).run;
    assert.match(
      gate.findings.join('\n'),
      /^\.env holds .*\nlocal\.json is ignored .*\n.*10 files that the task does not name are deleted: docs.*$/,
    );
    assert.equal(project.listAgentCalls().length, 1);
    assert.equal((await project.runCli('approve', '02-01')).run.tasks[0].state, 'approved');
  });
});
