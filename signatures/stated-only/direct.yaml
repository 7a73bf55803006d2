rater:
  answering: |
    Each score counts the days, out of the last two weeks, on which the participant had the symptom: None (0), Some (1, up to half the days), Most (2, more than half) or Every (3, every day or nearly). Never guess one symptom from another: a symptom that the participant did not describe scores 0.
  questions:
    item:
      ask: >-
        On how many days does the participant say that they had {{ symptom }}? If they do not mention it, the answer is
        None. Answer with one word: None, Some, Most or Every.
      pick: likeliest
