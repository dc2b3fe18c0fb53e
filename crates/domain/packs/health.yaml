id: health
private: true
unitOfWork:
  noun: protocol or tracked marker
  description: One routine or one measurement, followed over time. The result is questions for a clinician.
  minSize: One marker over one declared window.
  maxSize: One protocol with the markers that it should move.
  leafSkill: Collect the readings, compare them with declared thresholds, and write down questions.
verify:
  passing: The readings cover the declared window, and each flag has become a question for a clinician.
  evidenceRequired: true
  defaultRung: observe
  rungs:
    - id: observe
      name: Observed
      entryCriteria: [The window and the thresholds are declared before the data is read.]
      verifier: tool-checked
      reversible: true
    - id: trend
      name: Trend computed
      entryCriteria: [At most 10% of the days are missing.]
      verifier: tool-checked
      reversible: true
    - id: flag
      name: Flagged
      entryCriteria: [Two consecutive readings cross a threshold.]
      verifier: model-judged
      reversible: true
    - id: clinician-review
      name: Reviewed with a clinician
      entryCriteria: [The questions are written down.]
      verifier: human-attested
      reversible: false
gate:
  irreversibleAction: Changing medication, a dose or training load
  authoriser: The person, with a clinician
  kind: clinician
  autoDeny:
    - No diagnosis and no dose is given.
    - At a sign of an emergency, halt the work with `ai-task gate veto`.
  vetoNotice: This work has stopped. If this may be an emergency, call your local emergency number or seek medical care now.
evidence:
  kind: Lab report, daily metrics and adherence log
  sentinel: evidence
  pathTemplate: .ai/evidence/{issue}-{timestamp}.md
  budgetChars: 60000
  pinned: true
labels:
  namespace: domain:health
