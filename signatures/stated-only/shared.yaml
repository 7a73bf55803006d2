unmentioned: |-
  Never guess one symptom from another: a symptom that the participant did not describe scores 0, however unwell they are.
