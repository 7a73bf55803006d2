rater:
  questions:
    item:
      ask: >-
        On a questionnaire, on how many days of the last two weeks would the participant say that they had
        {{ symptom }}? Answer with one word: None, Some, Most or Every.
  reply: |
    Predict how the participant would fill in the questionnaire themselves; people tick more symptoms than they mention.
    Reply with one JSON object that has each key above, with a score of 0 to 3.
