import assert from 'node:assert/strict';
import { findRepository } from '../../../src/github/repository';

const formatRepository = ({ host, owner, name }) => `${host} ${owner}/${name}`;

describe('finding the repository', () => {
  it('reads each form of remote', () => {
    for (const remote of [
      'https://github.com/acme/shop.js',
      'https://user:token@www.GitHub.com/acme/shop.js.git/',
      'git@github.com:acme/shop.js.git',
      'github.com:/acme/shop.js',
      'ssh://git@github.com:22/acme/shop.js.git',
      'git://github.com/acme/shop.js\n',
    ]) {
      assert.equal(formatRepository(findRepository(remote, undefined)), 'github.com acme/shop.js', remote);
    }
    assert.equal(
      formatRepository(findRepository('https://git.example.com/acme/shop', '')),
      'git.example.com acme/shop',
    );
  });

  it('prefers GH_REPO', () => {
    assert.equal(formatRepository(findRepository('git@github.com:a/b', 'acme/shop')), 'null acme/shop');
    assert.equal(formatRepository(findRepository(null, 'git.example.com/acme/shop')), 'git.example.com acme/shop');
    assert.equal(formatRepository(findRepository(null, 'https://github.com/acme/shop')), 'github.com acme/shop');
    for (const bad of ['shop', 'a/b/c/d', '../..']) assert.match(findRepository(null, bad), /GH_REPO does not name/);
  });

  it('explains a remote that is not on GitHub, without quoting it', () => {
    const remotes = [
      '/srv/shop.git',
      '../a/b',
      'C:/a/b',
      'file:///a/b',
      'https://secret@gitlab.com/a/b',
      '-oOption:a/b',
    ];
    for (const remote of remotes)
      assert.match(findRepository(remote, undefined), /^(?!.*secret).*not on GitHub/, remote);
    assert.match(findRepository(null, undefined), /no remote/);
  });
});
