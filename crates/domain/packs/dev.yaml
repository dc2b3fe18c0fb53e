id: dev
unitOfWork:
  noun: build target
  description: One thing that builds and is tested on its own.
  minSize: A change that a test can tell from no change.
  maxSize: What one pull request can show to one reviewer.
  leafSkill: Write the code and its tests, and run them.
verify:
  passing: It builds, its tests pass, and a reviewer other than its author finds every claim backed.
  evidenceRequired: true
  defaultRung: unit
  rungs:
    - id: compile
      name: Compiles
      entryCriteria: [The task names one build target.]
      verifier: tool-checked
      reversible: true
    - id: unit
      name: Unit tests pass
      entryCriteria: [Each claim has a test.]
      verifier: tool-checked
      reversible: true
    - id: integration
      name: Integration tests pass
      entryCriteria: [The targets that it depends on are built.]
      verifier: tool-checked
      reversible: true
    - id: review
      name: Reviewed
      entryCriteria: [The reviewer did not write the change.]
      verifier: model-judged
      reversible: false
gate:
  irreversibleAction: Merging to the default branch
  authoriser: A human, for each pull request
  kind: review
  autoDeny:
    - rule: A person merges pull requests.
      match:
        - command: gh pr merge
        - command: gh api **/pulls/*/merge PUT
        - command: gh api PUT **/pulls/*/merge
        - command: gh api **/pulls/*/merge -XPUT
        - tool: mcp__*merge_pull_request
    - rule: Nothing is pushed to the default branch.
      match:
        - command: git ^push <default>
        - command: git ^push +<default>
        - command: git ^push **/*:<default>
        - command: git ^push **/*refs/heads/<default>
        - command: git ^push --{all,branches,mirror}
        - { command: git ^push $ !--tags, branch: <default> }
        - { command: git ^push ^* $ !--tags, branch: <default> }
        - { command: "git ^push {HEAD,+HEAD,@,+@}", branch: <default> }
    - rule: A story's branch is not force-pushed, since its tasks' pull requests rest on it.
      match:
        - command: git ^push -{f,-force*} *story/*
        - command: git ^push +*story/*
        - { command: "git ^push -{f,-force*}", branch: story/* }
    - rule: Nobody approves their own work.
      match:
        - command: gh pr review -{a,-approve}
    - A pull request is not marked ready while a claim lacks evidence.
evidence:
  kind: Build log and test results
  sentinel: evidence
  pathTemplate: .ai/evidence/{issue}-{timestamp}.md
  budgetChars: 60000
  pinned: true
labels:
  namespace: domain:dev
