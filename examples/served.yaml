description: A judge behind one or more servers. docs/endpoints.md shows how to start them.
task: score

datasets:
  road_qa:
    path: ../fixtures/road_qa/items.jsonl
    cluster: clip
    slices: [behaviour]
    labelled_by: synthetic

judges:
  served:
    kind: endpoint
    base_url: ${JUDGE_URLS}
    model: ${JUDGE_MODEL:-my-judge}
    api_key_env: JUDGE_API_KEY
    readout: probabilities
    concurrency: 64

perturbations: all
calibration: {alpha: 0.1}

thresholds:
  kappa: {min: 0.7}
  fail_f1: {min: 0.78}
  shift: {max: 0.5}
