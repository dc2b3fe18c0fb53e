id: know
unitOfWork:
  noun: source or claim
  description: One captured source, or one proposition drawn from sources.
  minSize: One proposition with a locator and a confidence.
  maxSize: One source with the claims that it supports.
  leafSkill: Capture the source, draw out its claims, and check them against the canon.
verify:
  passing: Each claim leads to a source whose hash matches, and none conflicts with the canon.
  evidenceRequired: true
  defaultRung: distilled
  rungs:
    - id: captured
      name: Captured
      entryCriteria:
        - The source has its URL, author, time of retrieval and SHA-256.
        - Captured text is fenced as data.
      verifier: tool-checked
      reversible: true
    - id: distilled
      name: Distilled
      entryCriteria: [A claim is one proposition with a locator and a confidence.]
      verifier: model-judged
      reversible: true
    - id: cross-linked
      name: Cross-linked
      entryCriteria: [Related claims have been searched for.]
      verifier: tool-checked
      reversible: true
    - id: contradiction-checked
      name: Checked for contradictions
      entryCriteria: [Every link resolves.]
      verifier: model-judged
      reversible: false
gate:
  irreversibleAction: Making a claim canon
  authoriser: A human, after the contradiction check
  autoDeny:
    - A claim is not promoted while its source's hash differs.
    - A claim is not promoted while it has an open conflict with the canon.
evidence:
  kind: Source snapshot and contradiction report
  sentinel: evidence
  pathTemplate: .ai/evidence/{issue}-{timestamp}.md
  budgetChars: 60000
  pinned: true
labels:
  namespace: domain:know
