# ActionRail reads this file, and so does `Grounding`.
schema_version: 1
sources:
  payments:
    adapter: mcp
    endpoint: ${env:PAYMENTS_URL}
    headers:
      Authorization: Bearer ${env:PAYMENTS_KEY}
    tool: stripe.get_charge
    arguments:
      charge_id: "{value}"
    select: data.charge
    timeout: 5
    require_read_only: true
tools:
  refund:
    kind: consequential
    args:
      charge_id:
        ground:
          checks:
            - source: payments
              match:
                - { column: customer_id, ctx: customer_id }
                - { column: status, value: captured }
