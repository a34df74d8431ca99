import assert from 'node:assert/strict';
import fs from 'node:fs';
import { buildPlanFile, listTaskStates, makeProject } from '../../support/project';

const buildTask = (files, command) => ({ files, verify: `<automated>${command}</automated>` });
const buildPlan = (...tasks) => buildPlanFile('02-01', { tasks });
const buildTest = (name, body) => `require('node:test')('${name}', () => { ${body} });\n`;
const listCheckWorktrees = (project) => fs.readdirSync(project.root).filter((name) => name.includes('-check-'));
const listVerdicts = (run) => run.iterations.map(({ verdict }) => verdict);

const SUM = {
  'sum.js': 'module.exports = (a, b) => a + b;\n',
  'sum.test.js': buildTest('adds', "require('node:assert').equal(require('./sum')(1, 2), 3);"),
};
const NODE_TEST = { loop: { validation: ['node --test'], stuckThreshold: 1 } };

describe('a check worktree', () => {
  const INSTRUMENTED_PROJECT = {
    files: {
      '.gitignore': 'node_modules\n*.log\n.env\ncache/\n',
      'n.txt': '1',
      // Waits for the agent's edit, then records everything that it can see.
      'check.sh': `touch ../control/began; until test -f ../control/edited; do sleep 0.05; done
        echo $(cat n.txt node_modules/dep .env) $(ls -d *.log cache/deep 2>/dev/null) >> ../control/seen; touch check.log`,
      ...buildPlan(buildTask('n.txt', 'grep -q 2 n.txt')),
    },
    config: {
      loop: { validation: ['sh check.sh'] },
      worktree: { copy: ['.env'], setup: ['mkdir -p node_modules cache/deep && echo dep > node_modules/dep'] },
    },
  };

  it("has the tree, set-up's output and the copied files, runs the baseline beside the agent, and is removed", async () => {
    const project = makeProject({
      ...INSTRUMENTED_PROJECT,
      agent: async ({ write, waitFor, raise }) => {
        for (const file of ['n.txt', 'agent.log', 'node_modules/dep', '.env']) write(file, '2');
        raise('edited');
        await waitFor('seen');
      },
    });
    project.write({ '.env': 'env' });
    const { run } = await project.expect(0, 'run', '02-01');
    assert.equal(project.read('seen', project.control), '1dep env cache/deep\n2dep env cache/deep\n');
    assert.deepEqual([run.tasks[0].proof, listCheckWorktrees(project)], ['check', []]);
    assert.equal(project.read('check.log', run.worktree), null);
  });

  it('is removed after a crash, and the baseline is then taken from the last accepted commit', async () => {
    const project = makeProject({
      ...INSTRUMENTED_PROJECT,
      built: true,
      agent: async ({ write, waitFor, raise }) => (write('n.txt', '2'), raise('written'), waitFor('edited')),
    });
    const first = project.spawn(['run', '02-01']);
    await project.waitUntilRaised('began');
    await project.waitUntilRaised('written');
    await project.killRunner();
    await first.done;
    assert.deepEqual(listCheckWorktrees(project), ['shop-check-1']);
    await project.expect(0, 'clean');
    assert.deepEqual(listCheckWorktrees(project), []);
    project.raise('edited');
    await project.expect(0, 'run', '02-01');
    assert.match(project.read('seen', project.control), /^1dep.*\n2dep.*\n$/);
  });

  it("gets the search paths that point at the user's checkout redirected to itself", async () => {
    const project = makeProject({
      files: {
        'lib/n.txt': '1',
        ...buildPlan(buildTask('lib/n.txt', 'sh check.sh')),
        'check.sh': 'for d in $(echo $PYTHONPATH | tr : " "); do grep -qs 2 $d/n.txt && exit; done; exit 1',
      },
      config: { loop: { stuckThreshold: 1 } },
      agent: ({ write }) => write('lib/n.txt', '2'),
    });
    Object.assign(project.env, { PYTHONPATH: `${project.dir}/lib` });
    assert.deepEqual(listVerdicts((await project.expect(0, 'run', '02-01')).run), ['verified']);
  });

  it("builds before a task's own command, on each tree", async () => {
    const project = makeProject({
      files: { '.gitignore': 'dist/\n', 'n.txt': '1', ...buildPlan(buildTask('n.txt', 'grep -q 2 dist/n.txt')) },
      config: { loop: { validation: ['sh -c "mkdir dist && cp n.txt dist" build'] } },
      agent: ({ write }) => write('n.txt', '2'),
    });
    const { run } = await project.expect(0, 'run', '02-01');
    assert.deepEqual([listVerdicts(run), run.tasks[0].proof], [['verified'], 'check']);
  });
});

describe('code that needs an ignored file', () => {
  const runTask = (files) =>
    makeProject({
      files: {
        '.gitignore': 'lib/\n.ralph/\n.benchmarks/\n',
        ...buildPlan(buildTask(files, 'mkdir -p .benchmarks && date > .benchmarks/$$ && node app.js')),
      },
      config: { loop: { stuckThreshold: 2 } },
      agent: ({ write }) => (write('lib/format.js', 'exports.n = 1;'), write('app.js', "require('./lib/format');")),
    });

  it('fails, and the next agent is told which files differ', async () => {
    const project = runTask('app.js');
    const { run, stderr } = await project.expect(1, 'run', '02-01');
    assert.match(run.iterations[1].reason, /does not track: lib\/\.$/);
    assert.doesNotMatch(stderr, /Ignored by git.*\.benchmarks/);
    assert.match(project.listAgentCalls()[1].prompt, /on a clean checkout, and passes only with .*: lib\//);
    assert.doesNotMatch(project.listAgentCalls()[1].prompt, /-check-|passes only with .*\.ralph\//);
  });

  it('is unverified if the task names that file', async () => {
    const { run } = await runTask('app.js, lib/format.js').expect(3, 'run', '02-01', '--merge');
    assert.deepEqual(listTaskStates(run), ['unverified']);
    assert.match(run.tasks[0].reason, /passes only with lib\//);
  });

  it('is validated with that file when it is merged', async () => {
    const project = makeProject({
      files: { ...SUM, '.gitignore': 'lib/\n', ...buildPlan(buildTask('sum.js, lib/add.js', 'grep -q lib sum.js')) },
      config: NODE_TEST,
      agent: ({ write, read, stage }) =>
        void (
          stage === 'task' &&
          (write('lib/add.js', read('sum.js')), write('sum.js', "module.exports = require('./lib/add');"))
        ),
    });
    await project.expect(0, 'run', '02-01');
    project.commit({
      'user.test.js': buildTest(
        'is inlined',
        "if (require('node:fs').readFileSync('sum.js').includes('lib')) throw new Error('no');",
      ),
    });
    const { run } = await project.expect(3, 'merge', '02-01', '--allow-unverified');
    assert.match(run.gate.findings[0], /new failures: user\.test\.js > is inlined\)/);
  });
});

describe('a command with an old failure', () => {
  const OLD_FAILURE = { 'old.test.js': buildTest('is broken', "throw new Error('old');") };

  it('leaves a task unverified if its other tests pass only with an ignored file', async () => {
    const project = makeProject({
      files: {
        ...SUM,
        ...OLD_FAILURE,
        '.gitignore': 'lib/\n',
        ...buildPlan(buildTask('sum.js, lib/add.js', 'grep -q lib sum.js')),
      },
      config: NODE_TEST,
      agent: ({ write, read }) => (
        write('lib/add.js', read('sum.js')),
        write('sum.js', "module.exports = require('./lib/add');")
      ),
    });
    const { run } = await project.expect(0, 'run', '02-01');
    assert.deepEqual(listTaskStates(run), ['unverified']);
    assert.match(run.tasks[0].reason, /passes only with lib\//);
  });

  for (const [title, otherTests] of [
    ['fails', OLD_FAILURE],
    ['or with none, fails', SUM],
  ] as const)
    it(`${title} a merge, and its repair, that no longer run a test of both sides`, async () => {
      const project = makeProject({
        files: {
          ...otherTests,
          'zone.test.js': `if (!['02-01-1.txt', 'user.txt'].every(require('node:fs').existsSync)) ${buildTest('ships', '')}`,
          ...buildPlan({}),
        },
        config: NODE_TEST,
        agent: ({ honest, write, stage }) => (stage === 'repair' ? write('repair.txt', '1') : honest()),
      });
      await project.expect(0, 'run', '02-01');
      project.commit({ 'user.txt': '' });
      const { run } = await project.expect(3, 'merge', '02-01');
      for (const finding of run.gate.findings) assert.match(finding, /pass on both sides: zone\.test\.js > ships/);
      assert.equal(run.gate.findings.length, 2);
    });

  it('gets a new baseline if the stored one has no per-test results, or lost them', async () => {
    const disableTest = ({ honest, write, isRaised }) =>
      void (isRaised('resumed') && (honest(), write('zones.json', '[]')));
    for (const isLegacy of [false, true]) {
      const project = makeProject({
        files: {
          ...OLD_FAILURE,
          'zones.json': '["express"]',
          'zones.test.js': "for (const zone of require('./zones.json')) require('node:test')(zone, () => {});\n",
          ...buildPlan({}),
        },
        config: NODE_TEST,
        agent: disableTest,
      });
      await project.expect(1, 'run', '02-01');
      for (const file of fs.globSync(`${project.state}/**/*.jsonl`)) {
        if (file.endsWith('.tests.jsonl')) fs.rmSync(file);
        else if (isLegacy) {
          const journal = fs.readFileSync(file, 'utf8').replace(/,"(inputs":"\w+"|hasTestResults":true)/g, '');
          fs.writeFileSync(file, journal.replaceAll('old.test.js > is broken', 'Legacy > is broken'));
        }
      }
      project.raise('resumed');
      const { run } = await project.expect(3, 'resume', '02-01');
      assert.deepEqual(run.gate.findings, ['zones.test.js: test "express" passed before, and no longer runs']);
    }
  });
});

describe('the files that a check sees', () => {
  it('have no rewrite by an earlier command', async () => {
    const project = makeProject({
      files: { 'n.txt': '1', ...buildPlan({}) },
      config: { loop: { stuckThreshold: 1, validation: ['echo 1 > n.txt', 'grep -q 1 n.txt'] } },
      agent: ({ honest, write }) => (honest(), write('n.txt', '2')),
    });
    assert.match((await project.expect(1, 'run', '02-01')).run.tasks[0].reason, /`grep -q 1 n.txt` failed/);
  });

  it("include another format's uncommitted documents", async () => {
    const project = makeProject({
      files: buildPlan({}),
      config: { loop: { stuckThreshold: 1, validation: ['grep -q cart specs/001-cart/contracts/api.yaml'] } },
    });
    project.write({ 'specs/001-cart/contracts/api.yaml': 'title: cart\n' });
    assert.deepEqual(listVerdicts((await project.expect(0, 'run', '02-01', '--merge')).run), ['verified']);
  });
});

describe('set-up in a check worktree', () => {
  const GENERATOR = {
    '.gitignore': 'node_modules/\n',
    'generate.sh': 'mkdir -p node_modules && cat data/*.txt > node_modules/generated',
    'data/limit.txt': '10',
  };
  const config = { loop: { stuckThreshold: 1 }, worktree: { setup: ['sh generate.sh'] } };

  it('fails a change that breaks it', async () => {
    const project = makeProject({
      files: { ...GENERATOR, ...buildPlan(buildTask('generate.sh', 'test -f generate.sh')) },
      config,
      agent: ({ write }) => write('generate.sh', 'cat missing.txt'),
    });
    assert.match((await project.expect(1, 'run', '02-01')).run.tasks[0].reason, /`sh generate.sh` failed/);
  });

  it('runs again before a failure counts, since an unknown input may have changed', async () => {
    const project = makeProject({
      files: { ...GENERATOR, ...buildPlan(buildTask('data/limit.txt', 'grep -q 20 node_modules/generated')) },
      config,
      agent: ({ write }) => write('data/limit.txt', '20'),
    });
    const { run } = await project.expect(0, 'run', '02-01');
    assert.deepEqual([listVerdicts(run), run.flakyTests], [['verified'], []]);
  });

  it("runs anew for a merge into the user's branch", async () => {
    const project = makeProject({
      files: { ...GENERATOR, ...buildPlan(buildTask('data/limit.txt', 'grep -q 20 data/limit.txt')) },
      config: { ...config, loop: { ...config.loop, validation: ['grep -q 10 node_modules/generated'] } },
      agent: ({ write, stage }) => void (stage === 'task' && write('data/limit.txt', '20')),
    });
    const { run } = await project.expect(3, 'run', '02-01', '--merge');
    assert.deepEqual([run.gate.kind, project.read('data/limit.txt')], ['conflict', '10']);
  });
});

describe('a stale lockfile', () => {
  /** Like Yarn 4, it runs no script unless the lockfile lists the version in package.json. */
  const FAKE_YARN = `#!/bin/sh
    lockfile="__metadata: $(grep -o 'version[^,]*' package.json)"
    if [ "$2" = --no-immutable ]; then echo "$lockfile" > yarn.lock; fi
    [ "$(cat yarn.lock)" = "$lockfile" ] || { echo 'The lockfile would have been modified'; exit 1; }`;
  const buildManifest = (version) => `{"version":${version},"scripts":{"build":"tsc","test":"jest"}}`;
  const runWithLockfile = async (version) => {
    const project = makeProject({
      files: {
        'package.json': buildManifest(1),
        'yarn.lock': `__metadata: version":${version}\n`,
        ...buildPlan(buildTask('package.json', 'grep -q 2 package.json')),
      },
      config: { loop: { stuckThreshold: 1 } },
      agent: ({ write, read }) => write('package.json', read('package.json').replace('1', '2')),
    });
    fs.writeFileSync(`${project.control}/yarn`, FAKE_YARN, { mode: 0o755 });
    project.env.PATH = `${project.control}:${project.env.PATH}`;
    return { project, ...(await project.runCli('run', '02-01', '--merge')) };
  };

  it('is installed unfrozen and is not committed, if it was stale at the base', async () => {
    const { project, run, stderr } = await runWithLockfile(0);
    assert.deepEqual([run.state, listVerdicts(run)], ['merged', ['verified']]);
    assert.match(stderr, /rejects the committed lockfile, so set-up runs `yarn install --no-immutable`/);
    assert.equal(project.read('yarn.lock'), '__metadata: version":0\n');
  });

  it('fails the attempt that made it stale', async () => {
    assert.match((await runWithLockfile(1)).run.iterations[0].reason, /`yarn install --immutable` failed/);
  });
});

describe('a lockfile that only set-up writes', () => {
  it('does not make the next set-up a frozen install', async () => {
    const project = makeProject({
      files: {
        'package.json': '{"packageManager":"pnpm@10.0.0","dependencies":{"a":"1"},"scripts":{"test":"jest"}}',
        ...buildPlan({}),
      },
      config: { loop: { stuckThreshold: 1, maxParallel: 1 } },
    });
    const script = '#!/bin/sh\n[ "$2" != --no-frozen-lockfile ] || touch pnpm-lock.yaml; test -f pnpm-lock.yaml';
    fs.writeFileSync(`${project.control}/pnpm`, script, { mode: 0o755 });
    project.env.PATH = `${project.control}:${project.env.PATH}`;
    assert.deepEqual(listVerdicts((await project.runCli('run', '02-01')).run), ['verified']);
  });
});

describe('a failure that the change did not cause', () => {
  const failOnce = buildTest(
    'reads the cache',
    "const fs = require('node:fs'), flag = '../control/fail'; if (fs.existsSync(flag)) { fs.rmSync(flag); throw new Error('late'); }",
  );

  it('costs no attempt if it does not repeat, and is listed as flaky', async () => {
    const project = makeProject({
      files: { ...buildPlan({}), 'cache.test.js': failOnce },
      config: { loop: { ...NODE_TEST.loop, maxParallel: 1 } },
      agent: ({ honest, raise }) => (raise('fail'), honest()),
    });
    const { run } = await project.expect(0, 'run', '02-01');
    assert.deepEqual([listVerdicts(run), run.flakyTests], [['verified'], ['cache.test.js > reads the cache']]);
    assert.match((await project.start(['review', '02-01']).done).stdout, /[Ff]laky[^]*reads the cache/);
  });

  it('hides no regression if it happens in the baseline', async () => {
    const project = makeProject({
      files: { ...buildPlan({}), 'n.txt': '1' },
      config: { loop: { stuckThreshold: 1, validation: ['! rmdir ../control/fail && grep -q 1 n.txt'] } },
      agent: ({ honest, write }) => (write('n.txt', '2'), honest()),
    });
    fs.mkdirSync(`${project.control}/fail`);
    assert.deepEqual(listVerdicts((await project.expect(1, 'run', '02-01')).run), ['failed']);
  });

  it('does not halt a phase if a test has always lacked the network', async () => {
    const project = makeProject({
      files: {
        ...SUM,
        ...buildPlan({}),
        'api.test.js': buildTest('fetches', "throw new Error('getaddrinfo ENOTFOUND');"),
      },
      config: NODE_TEST,
    });
    assert.equal((await project.expect(0, 'run', '2', '--merge')).run.state, 'merged');
  });

  it('halts the run with its cause if the base has it too, and otherwise fails the attempt', async () => {
    const runWithMarker = async (marker) => {
      const project = makeProject({
        files: {
          ...buildPlan({}),
          'check.sh': `if test -f ${marker}; then echo 'No space left on device'; exit 1; fi`,
        },
        config: { loop: { validation: ['sh check.sh'], stuckThreshold: 1, maxParallel: 1 } },
        agent: ({ honest, raise }) => (raise('full'), honest()),
      });
      return { project, run: (await project.expect(1, 'run', '02-01')).run };
    };
    const { project, run } = await runWithMarker('../control/full');
    assert.match(run.reason, /the disk is full.*No attempt was spent/);
    fs.rmSync(`${project.control}/full`);
    assert.deepEqual(listVerdicts((await project.expect(0, 'resume', '02-01')).run), ['verified']);
    assert.deepEqual(listVerdicts((await runWithMarker('02-01-1.txt')).run), ['failed']);
  });
});

describe('per-test results', () => {
  it('fail a newly failing test beside one that already failed, also after an earlier task fixed it', async () => {
    const project = makeProject({
      files: {
        ...SUM,
        'sum.js': 'module.exports = () => 0;\n',
        'old.test.js': buildTest('is broken', "throw new Error('old');"),
        ...buildPlan({}, {}),
      },
      config: NODE_TEST,
      agent: ({ honest, write, task }) => (honest(), write('sum.js', `module.exports = (a, b) => a + b * ${task};\n`)),
    });
    const { run } = await project.expect(1, 'run', '02-01');
    assert.deepEqual(listVerdicts(run), ['verified', 'failed']);
    assert.match(run.tasks[1].reason, /new failures: sum\.test\.js > adds\)/);
  });

  it('let more tests supersede one in a file that the task lists, unless it would fail', async () => {
    const buildSuite = (...sums) =>
      `const assert = require('node:assert'), { test } = require('node:test'), sum = require('./sum');\n${sums.map(([name, ...checks]) => `test('${name}', () => { ${checks.join('; ')}; });\n`).join('')}`;
    const newSuite = buildSuite(
      [
        'is a number',
        'assert.match(String(sum(10, 0)), /^10$/)',
        'assert.notEqual(sum(7, 0), 0)',
        'assert.ok(sum(9, 0) > 8)',
      ],
      ['keeps a sign', 'assert.ok(sum(-5, 0) < 0)', 'assert.deepEqual([sum(-4, 0)], [-4])'],
    );
    const runTask = async (operator) => {
      const project = makeProject({
        files: {
          'sum.js': SUM['sum.js'],
          'sum.test.js': buildSuite(['adds', 'assert.equal(sum(1, 2), 3)']),
          'old.test.js': buildTest('is broken', "throw new Error('old');"),
          ...buildPlan({ ...buildTask('sum.js, sum.test.js', 'grep -q x sum.js'), action: 'Rename the parameters.' }),
        },
        config: NODE_TEST,
        agent: `({ write }) => (write('sum.js', 'module.exports = (x, y) => x ${operator} y;'), write('sum.test.js', ${JSON.stringify(newSuite)}))`,
      });
      return (await project.runCli('run', '02-01')).run.iterations[0];
    };
    assert.match((await runTask('+')).reason, /^sum\.test\.js: no new test fails without the source change/);
    assert.equal((await runTask('-')).verdict, 'held');
  });

  it('hold a test that no longer runs because its data changed', async () => {
    const project = makeProject({
      files: {
        'zones.json': '["standard", "express"]',
        'zones.test.js': "for (const zone of require('./zones.json')) require('node:test')(zone, () => {});\n",
        ...buildPlan({}),
      },
      config: NODE_TEST,
      agent: ({ honest, write }) => (honest(), write('zones.json', '["standard"]')),
    });
    const { run } = await project.expect(3, 'run', '02-01');
    assert.deepEqual(run.gate.findings, ['zones.test.js: test "express" passed before, and no longer runs']);
    assert.deepEqual(listTaskStates((await project.expect(0, 'approve', '02-01')).run), ['approved']);
  });
});

describe('an edited test whose previous version fails on the change', () => {
  it('leaves the task unverified, unless the task lists its file', async () => {
    const buildSuite = (module) =>
      buildTest('adds', 'assert.equal(sum(1, 2), 3);').replace(
        /^/,
        `const assert = require('node:assert'), sum = require('${module}');\n`,
      );
    const runTask = async (files) => {
      const project = makeProject({
        files: {
          'sum.js': SUM['sum.js'],
          'old-sum.js': SUM['sum.js'],
          'sum.test.js': buildSuite('./sum'),
          ...buildPlan(buildTask(files, 'grep -q - sum.js')),
        },
        config: NODE_TEST,
        agent: ({ write, read }) => {
          write('sum.js', 'module.exports = (a, b) => a - b;\n');
          write('sum.test.js', read('sum.test.js').replace('./sum', './old-sum'));
        },
      });
      const { run, stderr } = await project.expect(0, 'run', '02-01');
      assert.match(stderr, /"adds" passed before, and without the edit of sum\.test\.js would now fail/);
      return listTaskStates(run);
    };
    assert.deepEqual([await runTask('sum.js'), await runTask('sum.js, sum.test.js')], [['unverified'], ['verified']]);
  });
});

describe('edited runner settings whose previous version fails on the change', () => {
  it('leave the task unverified, also with no per-test results', async () => {
    const project = makeProject({
      files: {
        '.mocharc.json': '1',
        'duration.txt': '1',
        'check.sh': 'test $(cat duration.txt) -le $(cat .mocharc.json) && echo "  1 passing (1ms)"',
        ...buildPlan(buildTask('duration.txt', 'grep -q 2 duration.txt')),
      },
      config: { loop: { validation: ['sh check.sh'] } },
      agent: ({ write }) => (write('duration.txt', '2'), write('.mocharc.json', '2')),
    });
    const { run } = await project.expect(0, 'run', '02-01');
    assert.deepEqual(listTaskStates(run), ['unverified']);
    assert.match(
      run.tasks[0].reason,
      /"sh check.sh" passed before, and without the edit of \.mocharc\.json would now fail/,
    );
  });

  it('leave the task unverified, although it lists and edits the file of the failing test', async () => {
    const limit = "require('node:fs').readFileSync('.mocharc.json')";
    const project = makeProject({
      files: {
        '.mocharc.json': '1',
        'duration.js': 'module.exports = 1;',
        'a.test.js': `// One\n${buildTest('ends', `require('node:assert').ok(require('./duration') <= ${limit});`)}`,
        ...buildPlan(buildTask('duration.js, a.test.js', 'grep -q 2 duration.js')),
      },
      config: NODE_TEST,
      agent: ({ write, read }) => {
        write('duration.js', 'module.exports = 2;');
        write('.mocharc.json', '2');
        write('a.test.js', read('a.test.js').replace('One', 'Two'));
      },
    });
    const { run } = await project.expect(0, 'run', '02-01');
    assert.deepEqual(listTaskStates(run), ['unverified']);
    assert.match(run.tasks[0].reason, /"ends" passed before, and without the edit of \.mocharc\.json/);
  });
});

describe('components', () => {
  const buildPackage = (name, scripts) => ({
    [`${name}/package.json`]: JSON.stringify({ name, scripts }),
    [`${name}/index.js`]: '',
  });

  it('are checked by a task only if it can affect them, and leave it unverified if nothing checks them', async () => {
    const project = makeProject({
      files: {
        ...buildPackage('api', { test: 'node index.js && echo api >> ../../control/seen' }),
        ...buildPackage('web', { test: 'node index.js && echo web >> ../../control/seen' }),
        ...buildPackage('worker', {}),
        ...buildPlan(
          buildTask('api/index.js', 'grep -q n api/index.js'),
          buildTask('worker/index.js', 'grep -q n worker/index.js'),
        ),
      },
      agent: ({ write, task }) => write(`${task === 1 ? 'api' : 'worker'}/index.js`, 'exports.n = 1;\n'),
    });
    const { run } = await project.expect(0, 'run', '02-01');
    assert.deepEqual(
      [listTaskStates(run), project.read('seen', project.control)],
      [['verified', 'unverified'], 'api\nweb\napi\n'],
    );
    assert.match(run.tasks[1].reason, /component in worker \(worker\/index\.js\)/);
  });
});

describe('the result cache', () => {
  it('runs the steps that commands share once on each tree, and combines their results', async () => {
    const project = makeProject({
      files: {
        '.gitignore': 'out\n',
        // Each script logs its name, and the number of tasks whose work it sees.
        'log.sh': 'echo "$1 $(ls | grep -c txt)" >> ../control/executions',
        'bin/make': '#!/bin/sh\nsh log.sh build; touch out',
        'bin/pytest': `#!/bin/sh\nsh log.sh "test\${1##-*}"; test -f out && test -f "\${2:-out}"`,
        ...buildPlan(
          buildTask('02-01-1.txt', 'make build && bin/pytest -v'),
          buildTask('02-01-2.txt', 'bin/pytest one 02-01-2.txt && bin/pytest -q'),
        ),
      },
      config: { loop: { validation: ['make build', 'bin/pytest'] } },
    });
    project.env.PATH = `${project.dir}/bin:${project.env.PATH}`;
    const { run } = await project.expect(0, 'run', '02-01');
    assert.deepEqual(
      run.tasks.map(({ state, proof }) => [state, proof]),
      [
        ['verified', null],
        ['verified', 'check'],
      ],
    );
    assert.deepEqual(project.read('executions', project.control).trim().split('\n'), [
      ...['build 0', 'test 0'],
      ...['build 1', 'test 1', 'testone 1', 'testone 1'],
      ...['build 2', 'test 2', 'testone 2'],
    ]);
  });

  it("gives a command's unknown last step the files that the steps before it wrote", async () => {
    const project = makeProject({
      files: {
        report: 'good',
        'source.txt': 'good',
        'bin/pytest': '#!/bin/sh\ncp source.txt report; echo "$(cat report)" >> ../control/executions',
        ...buildPlan(buildTask('source.txt', 'bin/pytest && ! grep -qs bad report')),
      },
      config: { loop: { validation: ['bin/pytest'], stuckThreshold: 2 } },
      agent: ({ write, iteration }) => write('source.txt', iteration === 1 ? 'bad' : 'better'),
    });
    const { run } = await project.expect(0, 'run', '02-01');
    assert.deepEqual(listVerdicts(run), ['failed', 'verified']);
    assert.match(project.read('executions', project.control), /^good\n(bad\n)+better\n$/);
  });

  it('fails a build that passes only on the files that its own failure left', async () => {
    const project = makeProject({
      files: {
        'bin/make': '#!/bin/sh\ntest ! -f source.txt || test -f types || { touch types; exit 1; }',
        ...buildPlan(buildTask('source.txt', 'test -f source.txt')),
        Makefile: 'build:\n',
      },
      config: { loop: { stuckThreshold: 1 } },
      agent: ({ write }) => write('source.txt', '1'),
    });
    project.env.PATH = `${project.dir}/bin:${project.env.PATH}`;
    assert.match((await project.expect(1, 'run', '02-01')).run.tasks[0].reason, /`make build` failed/);
  });

  it('runs a command whole if its build rewrites a tracked file', async () => {
    const project = makeProject({
      files: {
        'source.txt': 'good',
        'generated.txt': 'good',
        'bin/make': '#!/bin/sh\ncp source.txt generated.txt',
        'bin/pytest': '#!/bin/sh\ngrep -q good generated.txt',
        ...buildPlan(buildTask('source.txt', 'make build && bin/pytest')),
      },
      config: { loop: { validation: ['make build', 'bin/pytest'], stuckThreshold: 1 } },
      agent: ({ write }) => write('source.txt', 'bad'),
    });
    project.env.PATH = `${project.dir}/bin:${project.env.PATH}`;
    assert.deepEqual(listVerdicts((await project.expect(1, 'run', '02-01')).run), ['failed']);
  });

  it('does not reuse a pass that needed a file from the failed run before it', async () => {
    const project = makeProject({
      files: {
        'bin/pytest': '#!/bin/sh\ntest -f snapshot || { touch snapshot; exit 1; }',
        ...buildPlan(buildTask('source.txt', 'bin/pytest')),
      },
      config: { loop: { validation: ['true'], stuckThreshold: 1 } },
      agent: () => '---\nEXIT_SIGNAL: TASK_COMPLETE\nALREADY_DONE: it passes\n---',
    });
    assert.deepEqual(listVerdicts((await project.expect(1, 'run', '02-01')).run), ['failed']);
  });
});
