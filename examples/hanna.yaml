description: Three recorded judges of story coherence in HANNA. All correlate with gold, and all fail on kappa and against the raters.
task: score
invalid: exclude

datasets:
  hanna:
    path: ${JUDGETESTS_DATA}/hanna/items.csv
    cluster: story_prompt
    raters: [rater1, rater2, rater3]
    labelled_by: HANNA's crowd workers

judges:
  chatgpt: {kind: replay, path: "${JUDGETESTS_DATA}/hanna/verdicts/chatgpt.csv"}
  beluga-13b: {kind: replay, path: "${JUDGETESTS_DATA}/hanna/verdicts/beluga-13b.csv"}
  orca-platypus: {kind: replay, path: "${JUDGETESTS_DATA}/hanna/verdicts/orca-platypus.csv"}

# The files hold each story under three more prompts.
perturbations: [rubric_paraphrase]
calibration: {alpha: 0.1}
alt_test: {epsilon: 0.1}

thresholds:
  pearson: {min: 0.5}
  kappa: {min: 0.6}
  alt_test_win_rate: {min: 0.5}
