rater:
  questions:
    item:
      ask: >-
        On a questionnaire, on how many days of the last two weeks would the participant say that they had
        {{ symptom }}? Answer with one word: None, Some, Most or Every.
