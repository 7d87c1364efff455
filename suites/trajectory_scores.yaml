description: Score a driving plan from 0 to 1, against an ideal that forgives slow progress where there is something to stop for.
task: score
scale: {min: 0, max: 1}

datasets:
  road_plans:
    path: ../fixtures/road_plans/plans.jsonl
    images: [candidate_bev]
    cluster: log
    slices: [tail]
    notes: [notes]
    labelled_by: synthetic

judges:
  # The rules cannot tell a stop for a reason from a stop for nothing.
  rules:
    kind: epdms
    xfail: [mae.tail.long_tail]

  head:
    kind: residual_head
    head: ../fixtures/road_plans/head
    model: HuggingFaceTB/SmolVLM-256M-Instruct
    tiling: false
    tile_size: 256

regression: {alpha: 0.05}

thresholds:
  mae:
    - {max: 0.05, slice: tail=long_tail}
    - {max: 0.01, slice: tail=ordinary}
  tie_rate: {max: 0.2}
  score_range: {min: 0.9}
