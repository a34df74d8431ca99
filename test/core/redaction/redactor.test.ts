// Every secret here is generated from a filler, so that the repository contains none.
import assert from 'node:assert/strict';
import { generateKeyPairSync } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { rules } from '@secretlint/secretlint-rule-preset-recommend';
import { detectSecret } from '../../../src/checks/secrets';
import { fitBody } from '../../../src/github/comment-text';
import { redactText, StreamRedactor } from '../../../src/redaction/redactor';
import { listVariableSecrets, registerSecrets } from '../../../src/redaction/secret-variables';
import { resolvePlaceholders, serializeWithPlaceholders } from '../../../src/runs/journal/secrets';
import { createTaskTarget } from '../../../src/runs/policy/targets';
import { useEnvironment } from '../../support/environment';
import { buildPlanFile, CHECKPOINT, listTaskStates, makeProject } from '../../support/project';
import { createTempDir } from '../../support/temp';

const buildFiller = (length, alphabet = 'aB3xY7kQ9z') => alphabet.repeat(length).slice(0, length);
const GITHUB_TOKEN = `ghp_${buildFiller(36)}`;
const PRIVATE_KEY = generateKeyPairSync('ec', { namedCurve: 'P-256' })
  .privateKey.export({ type: 'pkcs8', format: 'pem' })
  .trim();

const SECRETS_BY_RULE = {
  privatekey: PRIVATE_KEY,
  npm: `npm_${buildFiller(36)}`,
  basicauth: `https://deploy:${buildFiller(12)}@shop.example.org`,
  slack: `xoxb-${buildFiller(12)}-${buildFiller(24)}`,
  sendgrid: `SG.${buildFiller(22)}.${buildFiller(43)}`,
  shopify: `shpat_${buildFiller(32)}`,
  stripe: `sk_live_${buildFiller(24)}`,
  github: GITHUB_TOKEN,
  gitlab: `glpat-${buildFiller(20)}`,
  grafana: `glc_${buildFiller(40)}`,
  openai: `sk-${buildFiller(20)}T3BlbkFJ${buildFiller(20)}`,
  anthropic: `sk-ant-api03-${buildFiller(93)}AA`,
  groq: `gsk_${buildFiller(52)}`,
  huggingface: `hf_${buildFiller(34, 'aBxY')}`,
  linear: `lin_api_${buildFiller(40)}`,
  notion: `ntn_${buildFiller(11, '135')}${buildFiller(35)}`,
  '1password': `ops_${btoa(JSON.stringify({ key: buildFiller(90) }))}`,
  'database-connection-string': `postgres://shop:${buildFiller(12)}@db.internal/shop`,
  'hashicorp-vault': `hvs.${buildFiller(95)}`,
  vercel: `vcp_${buildFiller(24)}`,
  databricks: `dapi${buildFiller(32, 'a1b2')}`,
  docker: `dckr_pat_${buildFiller(27)}`,
  figma: `figd_${buildFiller(40)}`,
  cloudflare: `cfut_${buildFiller(40)}${buildFiller(8, 'a1')}`,
  tailscale: `tskey-auth-${buildFiller(12)}-${buildFiller(32)}`,
};

function redactChunks(text, chunkSize, env = {}) {
  const [input, output] = [Buffer.from(text), []];
  const redactor = new StreamRedactor((chunk) => output.push(chunk), listVariableSecrets(env));
  for (let offset = 0; offset < input.length; offset += chunkSize)
    redactor.write(input.subarray(offset, offset + chunkSize));
  redactor.flush();
  return Buffer.concat(output);
}

describe('redaction', () => {
  it('has a sample, and so a marker, for each recommended rule', () => {
    const testedElsewhere = ['aws', 'gcp', 'filter-comments'];
    assert.deepEqual(
      rules.map(({ meta }) => meta.id.replace('@secretlint/secretlint-rule-', '')).sort(),
      [...Object.keys(SECRETS_BY_RULE), ...testedElsewhere].sort(),
    );
  });

  it('removes each kind of secret from plain text, coloured text and JSON', () => {
    for (const [rule, secret] of Object.entries(SECRETS_BY_RULE)) {
      assert.equal(
        redactText(`got ${secret} here // secretlint-disable-line`),
        'got [REDACTED] here // secretlint-disable-line',
        rule,
      );
      assert.equal(redactText(`\x1b[31m${secret}\x1b[0m`), '\x1b[31m[REDACTED]\x1b[0m', rule);
      const event = redactText(JSON.stringify({ text: `line\n${secret}`, cost: 1 }));
      assert.deepEqual(JSON.parse(event), { text: 'line\n[REDACTED]', cost: 1 }, rule);
    }
  });

  it('removes the value of an assignment, and keeps its name', () => {
    assert.equal(redactText(`aws_secret_access_key = "${buildFiller(40)}"`), 'aws_secret_access_key = "[REDACTED]"');
    assert.equal(
      redactText(`//npm.internal/:_authToken=${buildFiller(12)} set`),
      '//npm.internal/:_authToken=[REDACTED] set',
    );
  });

  it('takes values only from secret variables, in each encoding, unless they are short, numbers or paths', () => {
    const env = {
      DB_PASSWORD: 'open"sesame',
      HOME: '/home/someone',
      API_KEY: 'short',
      MAX_TOKEN: '20000000',
      POSTGRES_PASSWORD: 'postgres',
      SSH_KEY: __filename,
    };
    assert.deepEqual(listVariableSecrets(env), ['open"sesame', 'open\\"sesame', 'open%22sesame']);
  });

  it('gives the same result wherever a stream is split', () => {
    const env = { SERVICE_TOKEN: 'clé-secrète-1' };
    const text = `é ${GITHUB_TOKEN}\n${PRIVATE_KEY}\nlast ${env.SERVICE_TOKEN}`;
    for (const chunkSize of [1, 2, 3, 7, 64, 1000])
      assert.equal(String(redactChunks(text, chunkSize, env)), 'é [REDACTED]\n[REDACTED]\nlast [REDACTED]');
  });

  it('redacts a line that is longer than its buffer', () => {
    assert.equal(String(redactChunks(`${GITHUB_TOKEN} `.repeat(10_000), 9973)), '[REDACTED] '.repeat(10_000));
  });

  it('passes complete lines at once, and keeps bytes that are not UTF-8', () => {
    const output = [];
    const line = Buffer.from([0xff, 0xfe, 0x0a]);
    new StreamRedactor((chunk) => output.push(chunk), []).write(Buffer.concat([line, Buffer.from('partial')]));
    assert.deepEqual(output, [line]);
  });

  it('applies to the text that is sent to GitHub', () => {
    assert.equal(fitBody(`Use ${GITHUB_TOKEN}`), 'Use [REDACTED]');
  });

  it('keeps a secret in a command only in a private file, from which the runner restores it', () => {
    const [state, token] = [createTempDir(), `ghp_${buildFiller(36, 'hT5m2')}`];
    const command = `curl -H "Authorization: ${token}" "https://deploy:${buildFiller(14, 'pW4n8')}@shop.example.org"`;
    const secretsFile = path.join(state, 'secrets.json');
    const event = { type: 'baseline', checks: [{ command }, { command }], path: token };
    const json = serializeWithPlaceholders(event, secretsFile);
    assert.equal(JSON.parse(json).checks[1].command, 'curl -H "Authorization: [REDACTED:1]" "[REDACTED:2]"');
    assert.deepEqual(JSON.parse(resolvePlaceholders(json, secretsFile)), event);
    assert.equal(resolvePlaceholders(json, path.join(state, 'missing.json')), json);
    if (process.platform !== 'win32') assert.equal(fs.statSync(secretsFile).mode & 0o777, 0o600);
  });

  it("lets an agent commit a development URL that the journal redacts in the plan's commands", () => {
    const url = `postgres://app:${buildFiller(12)}@localhost:5432/app`;
    registerSecrets([url]);
    assert.equal(detectSecret({ path: 'compose.yaml', before: null, after: `url: ${url}` }), null);
  });

  it('refuses to commit a new token, or the value of a secret variable', () => {
    useEnvironment({ SERVICE_TOKEN: buildFiller(24), DB_PASSWORD: 'development-1' });
    const findSecretKind = (file, after, before = null) => detectSecret({ path: file, before, after });
    assert.deepEqual(
      [
        findSecretKind('test/api.js', `login('${buildFiller(24)}')`),
        findSecretKind('src/api.js', `login('${SECRETS_BY_RULE.gitlab}')`),
        findSecretKind('src/api.js', `// Moved.\nlogin('${GITHUB_TOKEN}')`, GITHUB_TOKEN),
        findSecretKind('test/api.js', `login('${SECRETS_BY_RULE.gitlab}')`),
        findSecretKind('compose.yaml', `${SECRETS_BY_RULE['database-connection-string']} development-1`),
      ],
      ['the value of a secret variable', 'an access token', null, null, null],
    );
  });

  it('keeps the secrets of a plan, a note, a .env file, a check and an agent out of prompts, JSON, logs and commits', async () => {
    const [SERVICE_TOKEN, PLAN_TOKEN, FILE_TOKEN] = ['aB3x', 'Y7kQ', '9zR2'].map((text) => buildFiller(20, text));
    const verify = `test $(printf ${PLAN_TOKEN} | wc -c) = 20 && . ./.env && echo "Error: bad $SERVICE_TOKEN $FILE_TOKEN $DB_PASSWORD" && test -f fixed`;
    const project = makeProject({
      env: { SERVICE_TOKEN, PLAN_TOKEN },
      files: {
        '.gitignore': '.env\n',
        '.env': `FILE_TOKEN=${FILE_TOKEN}\nDB_PASSWORD=storefront\n`,
        'name.txt': 'storefront',
        ...buildPlanFile('02-01', {
          tasks: [{ name: `Use ${PLAN_TOKEN}`, verify: `<automated>${verify}</automated>` }, CHECKPOINT],
        }),
      },
      config: { loop: { proof: 'off' }, worktree: { copy: ['.env'] } },
      agent: ({ honest, write, iteration }) => {
        honest();
        if (iteration === 2) write('fixed', '');
        return `I used ${process.env.SERVICE_TOKEN}.`;
      },
    });
    const outputs = [await project.expect(3, 'run', '02-01')];
    assert.match(project.listAgentCalls().at(-1).prompt, /Error: bad \[REDACTED\] \[REDACTED\] storefront/);

    // The next runner has another environment, and still finds the plan unchanged.
    project.env.PLAN_TOKEN = '';
    outputs.push(await project.expect(0, 'approve', '02-01', '--note', `Log in with ${GITHUB_TOKEN}`));
    assert.deepEqual(listTaskStates(outputs[1].run), ['verified', 'approved']);
    assert.equal(project.listEvents().filter(({ type }) => type === 'specified').length, 1);
    const texts = [
      ...outputs.flatMap(({ stdout, stderr }) => [stdout, stderr]),
      ...project.listAgentCalls().map(({ prompt }) => prompt),
      ...fs
        .globSync('runs/*/{journal.jsonl,summary.json,logs/*.*}', { cwd: project.state })
        .map((file) => project.read(file, project.state)),
      project.git('log', '--patch', `main..${outputs[1].run.branch}`),
    ];
    const secrets = [SERVICE_TOKEN, PLAN_TOKEN, FILE_TOKEN, GITHUB_TOKEN];
    assert.deepEqual(
      texts.flatMap((text) => text.split('\n')).filter((line) => secrets.some((secret) => line.includes(secret))),
      [],
    );
  });

  it("redacts a task's description before the run's name derives from it", () => {
    assert.deepEqual(createTaskTarget(`Use ${GITHUB_TOKEN}`, false), createTaskTarget('Use [REDACTED]', false));
  });
});
