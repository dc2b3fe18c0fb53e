id: wealth
private: true
unitOfWork:
  noun: account or recurring obligation
  description: One account, or one payment that comes round again.
  minSize: One statement period.
  maxSize: One account over all its periods.
  leafSkill: Record the statement, reconcile it, and project from what is reconciled.
verify:
  passing: The records and the statement differ by exactly 0.00.
  evidenceRequired: true
  defaultRung: reconciled
  rungs:
    - id: recorded
      name: Recorded
      entryCriteria:
        - Amounts are strings that are parsed strictly; a placeholder is an error and never zero.
      verifier: tool-checked
      reversible: true
    - id: reconciled
      name: Reconciled
      entryCriteria: [The statement for the period is at hand.]
      verifier: tool-checked
      reversible: true
    - id: projected
      name: Projected
      entryCriteria: [Three periods are reconciled.]
      verifier: tool-checked
      reversible: true
    - id: optimised
      name: Optimised
      entryCriteria: [The projection shows what the change would save.]
      verifier: human-attested
      reversible: false
gate:
  irreversibleAction: Moving money
  authoriser: A human, outside RunEcho
  autoDeny:
    - rule: The agent does not log in to a bank.
      match:
        - tool: mcp__*bank*{login,log_in,signin,sign_in}*
    - rule: The agent does not transfer money.
      match:
        - tool: mcp__*bank*transfer*
        - tool: mcp__*{transfer_funds,transfer_money,send_money,wire_transfer,create_transfer,create_payout}*
    - An account appears only as its last four digits.
  spending:
    - match:
        - tool: mcp__*__{purchase,make_purchase,make_payment,send_payment}
      amount: amount
evidence:
  kind: Statement diff
  sentinel: evidence
  pathTemplate: .ai/evidence/{issue}-{timestamp}.md
  budgetChars: 60000
  pinned: true
labels:
  namespace: domain:wealth
