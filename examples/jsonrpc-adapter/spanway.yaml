version: 1
sources:
  loyalty:
    jsonrpc: http://127.0.0.1:${PORT:-8701}
    methods:
      account.get:
        description: Get a loyalty account
        params: {id: {type: integer}}
        reads: true
      account.credit:
        description: Add points to a loyalty account
        params: {id: {type: integer}, points: {type: integer, minimum: 1}}
    # The rest is Spanway's own, and works for any adapter.
    writes: confirm
    mask: {fields: [email]}
