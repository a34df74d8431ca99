# Settings for Ralph Worktrees. Every key is optional, and the values shown are the defaults.
# To change one, remove the "# " in front of it.

agent:
  # kind: claude # claude, codex, acp or command
  # command: null # a program and its arguments, as a list: the agent for "acp" or "command", or a path to claude or codex
  # model: null # null leaves it to the agent's own settings
  # stages: {} # another kind, command or model for a stage: { plan: { model: opus } }
  # escalate: null # the same three keys, for the last attempt before stuck: { model: opus }
  # fallback: null # the same three keys, while the first agent is at its usage limit: { kind: codex }
  # permissions: guarded # edits, file utilities, reading git, build and test tools; or: full
  # allow: [] # more Claude Code tool rules, such as "Bash(docker compose *)"
  # sandbox: true # false, or what more to allow in it: { network: [example.com], write: [~/data] }
  # timeoutMinutes: 30 # timeout for one agent
  # idleMinutes: 10 # timeout for an agent that prints nothing

loop:
  # maxIterations: 50 # maximum number of agents that one run may start
  # stuckThreshold: 3 # failed attempts in a row before a run is stuck
  # validation: null # a list of shell commands that must pass after every task; null detects them
  # checkTimeoutMinutes: 15 # timeout for one check or set-up command
  # maxParallel: 3 # maximum number of concurrent agents
  # pipeline: true # start the next task's agent while a task's validation and proof run
  # proof: report # require: a task without a proof is unverified. off: nothing runs without the change
  # mutation: report # tests mutants of each plan's changed lines. repair: also adds tests, once. off
  # maxMutants: 20 # per plan
  # reviewer: false # a fresh agent reads each plan's whole change after its last task
  # review: null # now or later; null is later for a milestone, and now for the rest
  # planning: gate # a planning agent's plans wait for you (gate), run (auto), or are never written (never)
  # acceptanceTests: false # an agent turns the success criteria into tests before any implementation
  # gapRounds: 2 # repairs of a phase's gaps before you are asked, under review: later
  # budgetUsd: 25 # the spend cap for one run; unless you set it, a subscription's cost does not count
  # budgetTokens: 200000000 # the token cap for one run, for agents that report tokens and no cost

worktree:
  # root: .. # the parent directory of the worktrees, relative to the repository root
  # copy: [] # globs of ignored files to copy into each worktree, such as .env
  # setup: null # a list of shell commands that prepare a worktree; null installs from the lockfile
  # reuse: true # a plan that is merged into its phase passes its worktree, with its packages, to a later one

review:
  # app: null # the shell command of Run App, which receives PORT; null detects it

merge:
  # strategy: merge # a merge commit; or squash, for one commit; or rebase, to replay each

pr:
  # maxRounds: null # maximum repair rounds for one pull request; 0 follows it but starts no repair; null is 3
  # trustedReviewers: [] # logins whose reviews start a repair although they have no write access

prp:
  enabled: false # allows runs that take an issue to a pull request
  # pluginPath: null # the prp-core plugin, or a checkout of its repository
  # gates: { plan: false, pr: false } # where to wait for your approval
  # writeback: { investigation: true, plan: true, implementation: true, pr: true } # comments on the issue
  # promptFile: null # replaces the lifecycle's system prompt
  # label: agent-work # the issue label that watching looks for
  # stageTimeoutMinutes: 30 # you are notified when one stage takes longer

notify:
  # command: null # a program and its arguments, as a list: it gets a JSON line on stdin when a run ends or first needs you
