# Executes one round of a Ralph Worktrees run, and dispatches itself again until the run ends or needs the user.
# This file is yours to edit. Keep the jobs' names, the run's id in the title, and the last step of each job.
name: Ralph Worktrees
run-name: Ralph ${{ inputs.run }}

on:
  workflow_dispatch:
    inputs:
      run:
        description: The id of a run that was handed over with --on actions
        required: true

concurrency: ralph-worktrees-${{ inputs.run }}

# To push refs/ralph-actions/<run>. Agents and checks are not given the token.
permissions:
  contents: write

env:
  RALPH_ROOT_RUN: ${{ inputs.run }}

jobs:
  # Merges finished plans, plans and verifies phases, and assigns the plans that are ready.
  lead:
    runs-on: ubuntu-latest
    timeout-minutes: 350
    outputs:
      plans: ${{ steps.work.outputs.plans }}
    steps: &steps
      - &setup-node
        uses: actions/setup-node@v7
        with:
          node-version: 26
      - &link-node
        name: Link Node.js for the runner, so that later steps may put another version on PATH
        run: ln -s "$(command -v node)" "$RUNNER_TEMP/ralph-node"
      - name: Permit user namespaces, which the sandboxes need
        if: runner.environment == 'github-hosted'
        run: |
          if [ "$(cat /proc/sys/kernel/apparmor_restrict_unprivileged_userns 2>/dev/null)" = 1 ]; then
            sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          fi
      - name: Install the toolchain
        # Add what your project needs, here or as further steps. Its worktree.setup runs by itself.
        run: |
          {{INSTALL}}
      - &fetch
        name: Fetch the run, and the program that sent it
        env:
          TOKEN: ${{ github.token }}
        run: |
          git init --quiet "$RUNNER_TEMP/ralph" && cd "$RUNNER_TEMP/ralph"
          remote() {
            git -c credential.helper="!f() { echo username=x-access-token; echo password=\$TOKEN; }; f" "$@" \
              "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" "refs/ralph-actions/$RALPH_ROOT_RUN"
          }
          found=$(remote ls-remote)
          if [ -z "$found" ]; then echo "The run is no longer on GitHub Actions." && exit; fi
          remote fetch --quiet --depth 1 && git checkout --quiet FETCH_HEAD -- program
      - name: Work
        id: work
        env:
          TOKEN: ${{ github.token }}
          RALPH_JOB_ID: ${{ job.check_run_id }}
          {{SECRETS}}
        run: &run |
          cd "$RUNNER_TEMP/ralph"
          if [ -d program ]; then exec env -u TOKEN "$RUNNER_TEMP/ralph-node" program/dist/runner.js --job "$GITHUB_JOB" <<< "$TOKEN"; fi

  plan:
    needs: lead
    if: needs.lead.outputs.plans != ''
    runs-on: ubuntu-latest
    timeout-minutes: 350
    strategy:
      fail-fast: false
      matrix:
        plan: ${{ fromJSON(needs.lead.outputs.plans || '[]') }}
    env:
      RALPH_PLAN_RUN: ${{ matrix.plan }}
    steps: *steps

  next:
    needs: [lead, plan]
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write
      actions: write
    steps:
      - *setup-node
      - *link-node
      - *fetch
      - name: Start the next round
        env:
          TOKEN: ${{ github.token }}
        run: *run
