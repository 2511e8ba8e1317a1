policies:
  - tenant: default
    rules:
      - name: no-charges-by-hand
        action: deny
        caller: reach:console
        capabilities: payment.*
      - name: large-charges
        action: deny
        capabilities: payment.charge
        condition: input.euros > 5000
      - name: the-rest
        action: allow
        capabilities: '*'
        provide: '*'
    quotas:
      - name: model-budget
        capabilities: text.*
        rate: 50
