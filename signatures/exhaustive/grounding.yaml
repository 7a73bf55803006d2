# exhaustive: no gate, so the embedded model is asked about every topic in every exchange, small talk included.
questions:
  item:
    gate: null
