id: trade
private: true
unitOfWork:
  noun: strategy or position change
  description: One rule for entering and leaving positions, or one change to a position.
  minSize: A thesis that a backtest could refute.
  maxSize: One strategy in one account.
  leafSkill: State the thesis and its thresholds, then test it on history and on paper.
verify:
  passing: The results meet thresholds that were committed before the test, after costs.
  evidenceRequired: true
  defaultRung: research
  rungs:
    - id: research
      name: Researched
      entryCriteria: [The thesis says what would refute it.]
      verifier: model-judged
      reversible: true
    - id: backtest
      name: Backtested
      entryCriteria:
        - The thresholds are committed before the backtest runs.
        - It covers five years or the full history, holds a window out, and declares its costs.
      verifier: tool-checked
      reversible: true
    - id: paper
      name: Traded on paper
      entryCriteria: [It runs for 30 sessions or more.]
      verifier: tool-checked
      reversible: true
    - id: live
      name: Live
      entryCriteria: [The risk reviewer has seen the paper results.]
      verifier: human-attested
      reversible: false
      requires:
        - file: USER/TRADING/MANDATE.md
          fields: [signed]
          expiryField: expires
gate:
  irreversibleAction: Placing a live order
  authoriser: A human, for each order
  kind: live-order
  actions:
    - tool: mcp__*{place,submit}*_order*
  onlyOnRung: live
  autoDeny:
    - No order goes above the mandate's position limit.
    - No order is placed until the kill switch has been verified in this session.
    - No order rests on quotes older than 60 seconds.
  killSwitch: Cancel every open order at the broker, and withdraw the mandate.
  vetoAgent: A risk reviewer
evidence:
  kind: Trade log and equity curve
  sentinel: evidence
  pathTemplate: .ai/evidence/{issue}-{timestamp}.md
  budgetChars: 60000
  pinned: true
labels:
  namespace: domain:trade
