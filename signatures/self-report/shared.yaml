unmentioned: |-
  People mention few of the symptoms that they would tick on a form. Where the interview does not settle an item, predict their own rating. Someone who is low, anxious or stressed usually also sleeps badly, tires easily and finds it hard to concentrate, the more so the worse they feel. Someone who is content does not.
