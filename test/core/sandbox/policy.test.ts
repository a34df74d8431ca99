// The sandbox's policy and its denials, without starting it.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { addSandboxGrant } from '../../../src/config/edit';
import { DenialCollector } from '../../../src/sandbox/denials';
import { buildPolicy } from '../../../src/sandbox/policy';
import { buildRuntimeConfig } from '../../../src/sandbox/runtime-config';
import { requireMountableDirectory } from '../../../src/sandbox/start-error';
import { prepareToolchainAccess } from '../../../src/sandbox/toolchains';
import { useEnvironment } from '../../support/environment';
import { createTempDir } from '../../support/temp';

function useHome(files = {}, env = {}) {
  const HOME = createTempDir(files);
  useEnvironment({ PATH: process.env.PATH, HOME, USERPROFILE: HOME, ...env });
  return HOME;
}

function listGrants(output, { hasFailed = true, deniedHosts = [] } = {}) {
  const facts = { argv: ['npm', 'test'], cwd: createTempDir(), output, hasFailed, deniedHosts };
  return new DenialCollector(buildPolicy()).listDenials(facts).map(({ grant }) => `${grant.list} ${grant.value}`);
}

describe("the sandbox's policy", () => {
  it('allows the registries and caches that the user and the project configure, and no other host in those files', () => {
    const cache = path.join(createTempDir(), 'go-cache');
    useHome(
      {
        '.npmrc': '@shop:registry=https://npm.example.org/\n# registry=https://old.example.org/\n',
        '.config/pip/pip.conf': '[global]\nextra-index-url =\n  https://user:dummy@pip.example.org:8443/simple\n',
        '.cargo/config.toml': '[source.mirror]\nregistry = "sparse+https://cargo.example.org/index/"\n',
      },
      { GOPROXY: 'https://go.example.org,direct', GOCACHE: cache },
    );
    const project = createTempDir({
      'pyproject.toml':
        '[project.urls]\nHomepage = "https://www.example.org"\n[[tool.uv.index]]\nurl = "https://uv.example.org"\n',
    });
    const { network, write } = prepareToolchainAccess([project]);
    assert.deepEqual(network.filter((host) => host.includes('example')).sort(), [
      'cargo.example.org',
      'go.example.org',
      'npm.example.org',
      'pip.example.org:8443',
      'uv.example.org',
    ]);
    assert.deepEqual([write.includes(cache), fs.existsSync(cache)], [true, true]);
  });

  it("points pnpm to the user's store, which is writable", () => {
    useHome();
    const { variables, write } = prepareToolchainAccess([createTempDir({ 'pnpm-lock.yaml': '' })]);
    assert.ok(write.includes(variables.pnpm_config_store_dir) && fs.existsSync(variables.pnpm_config_store_dir));
  });

  it("never makes the user's checkout or home directory writable as a cache", () => {
    const project = createTempDir();
    const homeDirectory = useHome({ '.npmrc': 'cache=~/\n' }, { CARGO_TARGET_DIR: path.join(project, 'target') });
    const { write } = prepareToolchainAccess([project]);
    assert.deepEqual(
      write.filter((file) => file.startsWith(project) || path.resolve(file) === homeDirectory),
      [],
    );
  });

  it('hides a secret whatever its variable is named, and credentials that a variable has moved', () => {
    const login = `shop:${'aB3xY7kQ9z'.repeat(2)}`;
    const directory = createTempDir({ 'config/gh/hosts.yml': '', 'cluster.yaml': '' });
    useHome(
      {},
      {
        DEPLOY: `ghp_${'aB3xY7kQ9'.repeat(4)}`,
        DATABASE_URL: `postgres://${login}@db.internal/shop`,
        TEST_DATABASE_URL: `postgres://${login}@localhost:5432/shop`,
        PIP_INDEX_URL: `https://${login}@pip.example.org/simple`,
        XDG_CONFIG_HOME: path.join(directory, 'config'),
        KUBECONFIG: path.join(directory, 'cluster.yaml'),
      },
    );
    const { hiddenVariables, hiddenFiles } = buildPolicy();
    assert.deepEqual(hiddenVariables.sort(), ['DATABASE_URL', 'DEPLOY']);
    assert.deepEqual(hiddenFiles, [path.join(directory, 'config/gh'), path.join(directory, 'cluster.yaml')]);
  });

  it('reports a connection that bypasses the proxy, and warns of a grant for the whole home directory', function () {
    if (process.platform !== 'linux') this.skip();
    const homeDirectory = useHome();
    const output = `touch: cannot touch '${homeDirectory}/.toolrc': Read-only file system\ngetaddrinfo EAI_AGAIN db.example.org`;
    const facts = { argv: [], cwd: homeDirectory, output, hasFailed: true, deniedHosts: [] };
    const [write, connection] = new DenialCollector(buildPolicy()).listDenials(facts);
    assert.match(write.text, /whole home directory/);
    assert.match(connection.text, /only through its proxy.*`sandbox: false`/);
  });

  it('names /dev as the reason that it cannot contain a project there', function () {
    if (process.platform !== 'linux') this.skip();
    assert.throws(() => requireMountableDirectory('/dev/shm/shop'), /hides \/dev\/shm\/shop\)\. Move that directory/);
    requireMountableDirectory('/devices/shop');
  });

  it("on macOS allows trustd, which Go's TLS needs, and only the sockets in writable directories", () => {
    useHome();
    const policy = buildPolicy({ write: ['/work'], sockets: ['/run/db.sock'], protect: ['/work/missing'] });
    const { enableWeakerNetworkIsolation, network, filesystem } = buildRuntimeConfig(policy, [], 'darwin');
    assert.deepEqual(
      [enableWeakerNetworkIsolation, network.allowAllUnixSockets, network.allowUnixSockets, filesystem.denyWrite],
      [true, undefined, ['/work', '/run/db.sock'], [{ path: '/work/missing', literal: true }]],
    );
  });

  it('names a hidden variable only if a failing process mentions it', () => {
    useHome({}, { STRIPE_KEY: 'dummy', OTHER_TOKEN: 'dummy' });
    assert.deepEqual(listGrants('Error: STRIPE_KEY is not set'), ['env STRIPE_KEY']);
    assert.deepEqual(listGrants('STRIPE_KEY is not set, skipping', { hasFailed: false }), []);
  });

  it('names the hidden login when a registry refuses a request', () => {
    const homeDirectory = useHome({ '.npmrc': '//npm.example.org/:_authToken=dummy\n' });
    assert.deepEqual(listGrants('npm error code E401'), [`read ${path.join(homeDirectory, '.npmrc')}`]);
    useHome({ '.npmrc': '//npm.example.org/:_authToken=${NPM_TOKEN}\n' }, { NPM_TOKEN: 'dummy' });
    assert.deepEqual(listGrants('npm error code E401'), ['env NPM_TOKEN']);
  });

  it('names a directory that a tool creates in the home directory, and not the home directory', function () {
    if (process.platform !== 'linux') this.skip();
    const homeDirectory = useHome({ '.history': '' });
    const output = [
      `mkdir '${homeDirectory}/.tool'`,
      `open '${homeDirectory}/.other/cache/a.bin'`,
      `open '${homeDirectory}/.history'`,
    ]
      .map((call) => `Error: EROFS: read-only file system, ${call}`)
      .concat(
        `error: failed to create directory ${homeDirectory}/.rust\n\nCaused by:\n  Read-only file system (os error 30)`,
      )
      .join('\n');
    assert.deepEqual(
      listGrants(output),
      ['.tool', '.other', '.history', '.rust'].map((name) => `write ${homeDirectory}/${name}`),
    );
  });

  it('names each refused host once, and no port on which nothing listens', () => {
    useHome();
    const deniedHosts = ['example.org', 'example.org'];
    assert.deepEqual(listGrants('connect ECONNREFUSED 127.0.0.1:99999', { deniedHosts }), ['network example.org']);
  });

  for (const [before, after] of [
    ['agent:\n  sandbox: true # on\n', 'agent:\n  sandbox: { write: ["/a, b"] } # on\n'],
    ['loop: {}\n', 'loop: {}\nagent:\n  sandbox: { write: ["/a, b"] }\n'],
    ['agent:\n  sandbox: { write: [~/data] }\n', 'agent:\n  sandbox: { write: [~/data, "/a, b"] }\n'],
    ['agent:\n  sandbox:\n    env: [KEY] # why\n', 'agent:\n  sandbox:\n    env: [KEY] # why\n    write: ["/a, b"]\n'],
    ['agent:\n  sandbox: false\n', 'agent:\n  sandbox: false\n'],
  ]) {
    it(`adds a grant once to ${JSON.stringify(before)}`, () => {
      const project = createTempDir({ 'ralph-worktrees.yaml': before });
      for (let count = 0; count < 2; count++) addSandboxGrant(project, { list: 'write', value: '/a, b' });
      assert.equal(fs.readFileSync(path.join(project, 'ralph-worktrees.yaml'), 'utf8'), after);
    });
  }
});
