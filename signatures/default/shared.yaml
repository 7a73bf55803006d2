# Text that every role uses. docs/prompts.md describes the format.
format_version: 1

scale: [not at all, several days, more than half the days, nearly every day]

# wording: the PHQ-8 item. symptom and faculty: short forms that fit into different questions.
# forms and topics: one or two each, since an item with two poles is one that a small model must be asked twice.
# lexicon: whole words that the router falls back on when grounding links nothing to the item. They also
# tell whether a flagged statement of risk names a symptom as well.
rubrics:
  anhedonia:
    wording: Little interest or pleasure in doing things
    symptom: loss of interest or pleasure
    forms: [have had loss of interest or pleasure lately]
    topics: ["enjoyment of hobbies and activities"]
    faculty: enjoyment of hobbies and activities
    lexicon: [enjoy, enjoyed, enjoying, enjoyment, pleasure, interest, disinterested, uninterested, hobby, hobbies,
              motivation, unmotivated]
  depressed_mood:
    wording: Feeling down, depressed, or hopeless
    symptom: low mood
    forms: [have had low mood lately]
    topics: ["mood, such as sadness or depression"]
    faculty: mood
    lexicon: [mood, depressed, depression, hopeless, sad, unhappy, miserable, tearful, crying, feeling down, feeling low,
              feel down, feel low, felt down, felt low]
  sleep:
    wording: Trouble falling or staying asleep, or sleeping too much
    symptom: sleep problems
    forms: [have had sleep problems lately]
    topics: ["sleep"]
    faculty: sleep
    lexicon: [sleep, sleeping, slept, asleep, insomnia, awake, oversleep, nightmares]
  fatigue:
    wording: Feeling tired or having little energy
    symptom: tiredness or low energy
    forms: [feel tired or lack energy]
    topics: ["tiredness or energy"]
    faculty: energy or tiredness
    lexicon: [tired, tiredness, energy, exhausted, fatigue, fatigued, drained, lethargic, worn out]
  appetite:
    wording: Poor appetite or overeating
    symptom: appetite or eating problems
    forms: [have had a reduced appetite lately, have had a habit of overeating lately]
    topics: ["appetite or eating"]
    faculty: appetite or eating
    lexicon: [appetite, hungry, overeating, binge, not eating]
  self_worth:
    wording: Feeling bad about yourself, or that you are a failure or have let yourself or your family down
    symptom: guilt or low self-worth
    forms: [have had guilt or low self-worth lately]
    topics: ["self-esteem, guilt or sense of failure"]
    faculty: self-esteem, guilt or sense of failure
    lexicon: [failure, guilt, guilty, worthless, useless, ashamed, burden, self-esteem]
  concentration:
    wording: Trouble concentrating on things, such as reading the newspaper or watching television
    symptom: trouble concentrating
    forms: [have had trouble concentrating lately]
    topics: ["concentration"]
    faculty: concentration
    lexicon: [concentrate, concentrating, concentration, focus, focusing, distracted, forgetful]
  psychomotor:
    wording: >-
      Moving or speaking so slowly that other people could have noticed, or the opposite, being so fidgety or
      restless that you have been moving around a lot more than usual
    symptom: restlessness or slowness
    forms: [have had restlessness lately, have had slow movement or speech lately]
    topics: [restlessness, speed of moving or speaking]
    faculty: restlessness or slowed movement
    lexicon: [restless, fidgety, fidgeting, agitated, pacing, sluggish, slowed, sit still]

repair: "Your last reply could not be used: $problem. Reply again, with only the JSON object described."

# The audit's checks, as a specialist or the aggregator is told of them.
checks:
  unsupported_score: The cited words may not support the score.
  missing_time_or_frequency: The cited words do not say when or how often.
  repeated_or_conflicting: The evidence may conflict, or be counted twice.
  somatic_affective: A physical cause may have been taken for depression, or the reverse.
  text_audio: The voice and the words disagree.
