// Ecosystems whose commands are not detected. Their components have none, so a change to their source is reported as
// uncovered, where it would otherwise be verified although the project's tests never ran.
import { isBelowTestDirectory } from './paths';
import type { Ecosystem } from './types';

export const C_SOURCE = /\.(c|h|cc|cpp|cxx|hpp)$/;

const MANIFESTS_AND_SOURCES: Record<string, [manifest: RegExp, source: RegExp]> = {
  cmake: [/^CMakeLists\.txt$/, C_SOURCE],
  meson: [/^meson\.build$/, C_SOURCE],
  bazel: [/^(MODULE\.bazel|WORKSPACE(\.bazel)?)$/, C_SOURCE],
  deno: [/^deno\.jsonc?$/, /\.[jt]sx?$/],
  dart: [/^pubspec\.yaml$/, /\.dart$/],
  swift: [/^(Package\.swift|Podfile)$/, /\.swift$/],
  zig: [/^build\.zig$/, /\.zig$/],
  sbt: [/^build\.sbt$/, /\.scala$/],
  clojure: [/^(deps\.edn|project\.clj)$/, /\.clj[cs]?$/],
  haskell: [/^stack\.yaml$|.\.cabal$/, /\.hs$/],
  ocaml: [/^dune-project$/, /\.mli?$/],
  erlang: [/^rebar\.config$/, /\.erl$/],
  julia: [/^Project\.toml$/, /\.jl$/],
  r: [/^DESCRIPTION$/, /\.R$/],
};

export const UNSUPPORTED_ECOSYSTEMS: Ecosystem[] = Object.entries(MANIFESTS_AND_SOURCES).map(
  ([name, [manifest, source]]) => ({
    name,
    manifest,
    source,
    detect: ({ directory, ancestors }) =>
      ancestors.length || isBelowTestDirectory(directory) ? null : { language: null },
  }),
);
