rules: "Each item scores 0 (not at all), 1 (several days), 2 (more than half the days) or 3 (nearly every day)."
unmentioned: ""
