# An insurance claim. Each document is checked. A small, clean claim is paid at once; any other goes to an adjuster,
# and a large one to a second adjuster too. A claim that is sent back returns to the claimant, who is reminded.
namespace: acme
name: claim
version: 1.0.0
title: Insurance claim
spec:
  contextSchema:
    type: object
    required: [claimant, amount, documents]
    properties:
      claimant: { type: string }
      amount: { type: number, exclusiveMinimum: 0 }
      documents: { type: array, minItems: 1, items: { type: string } }
  clientWritable: [documents]

  capabilities:
    - name: check-document
      inputProjection: "{document: $item}"
      outputProjection: "{checks: .}"
    - name: remind
      inputProjection: "{to: .claimant, note: .review.note, day: $tick}"
      outputProjection: "{remindedAt: $input.day}"
    - name: pay
      inputProjection: "{to: .claimant, amount}"
      outputProjection: "{payment: .}"
      executionPolicy:
        retries: { maxAttempts: 5, delayMs: 1000, backoffStrategy: EXPONENTIAL }

  bindings:
    # New documents are checked again, and void all that was decided on the old ones.
    - name: check
      forEach: .documents
      repeat: true
      capability: check-document
      contextWrite: { checks: null, route: null, review: null, countersignature: null }

    - name: triage
      when: .checks != null
      repeat: true
      signal:
        route: >-
          ${ if .amount > 10000 then "four-eyes"
          elif .amount <= 1000 and .revision == null and all(.checks[]; .valid) then "automatic"
          else "review" end }

    # With `repeat`, an approval counts only for the amount and the revision that the adjuster saw.
    - name: review
      when: .route == "review" or .route == "four-eyes"
      repeat: true
      contextWrite: { review: null, countersignature: null }
      humanTask:
        titleExpression: '"Review the claim of \(.claimant) for \(.amount)"'
        candidateGroups: [adjusters]
        escalation: { after: 2d, candidateGroups: [supervisors] }
        outcomes: [APPROVED, REJECTED, SENT_BACK]
        form:
          type: object
          properties:
            note: { type: string, title: Note to the claimant }
        inputMapping: "{claimant, amount, checks, revision}"
        outputMapping: "{review: {outcome, note, by: $by}}"

    - name: countersign
      when: .route == "four-eyes" and .review.outcome == "APPROVED"
      cancelWhen: .review == null
      humanTask:
        titleExpression: '"Countersign the claim of \(.claimant) for \(.amount)"'
        candidateGroups: [adjusters]
        excludedUsers: .review.by
        outcomes: [APPROVED, REJECTED]
        inputMapping: "{claimant, amount, checks, review}"
        outputMapping: "{countersignature: {outcome, by: $by}}"

    - name: rework
      when: .review.outcome == "SENT_BACK"
      cancelWhen: .review == null
      onError: CONTINUE
      humanTask:
        title: Send in your documents again
        candidateUsers: .claimant
        expiresIn: 30d
        form:
          type: object
          required: [documents]
          properties:
            documents: { type: array, minItems: 1, items: { type: string } }
        inputMapping: "{note: .review.note, documents, revision}"
        outputMapping: "{documents, revision: ($input.revision + 1)}"

    - name: remind
      on: { schedule: { every: 7d, coalesce: true } }
      when: .review.outcome == "SENT_BACK"
      capability: remind
      onError: CONTINUE

    - name: pay
      when: >-
        .payment == null and (.route == "automatic" and .review == null
        or .route == "review" and .review.outcome == "APPROVED"
        or .route == "four-eyes" and .countersignature.outcome == "APPROVED")
      capability: pay

  goals:
    - { name: paid, condition: .payment != null }
    - { name: rejected, condition: .review.outcome == "REJECTED" or .countersignature.outcome == "REJECTED" }
    - { name: lapsed, condition: ._diagnostics.rework.status == "EXPIRED" }
  completion:
    success: paid
    failure: { anyOf: [rejected, lapsed] }

  # This one runs inside the engine. `pay` and `remind` wait for a worker, and those in ../workers serve `pay`.
  workers:
    - name: pdf-checker
      capabilities: [check-document]
      do:
        - check: { set: { document: "${ .document }", valid: '${ .document | endswith(".pdf") }' } }
