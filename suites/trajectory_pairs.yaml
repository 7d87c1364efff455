description: Pick the better of two driving plans.
task: pairwise

datasets:
  road_plans:
    path: ../fixtures/road_plans/pairs.jsonl
    images: [a_bev, b_bev]
    cluster: log
    slices: [tail]
    notes: [notes]
    labelled_by: synthetic

# Each scores one plan at a time, so their verdicts are those of trajectory_scores.yaml, and no order can sway them.
judges:
  rules: {kind: epdms}
  head:
    kind: residual_head
    head: ../fixtures/road_plans/head
    model: HuggingFaceTB/SmolVLM-256M-Instruct
    tiling: false
    tile_size: 256

regression: {alpha: 0.05}

thresholds:
  accuracy:
    - {min: 0.75}
    - {min: 0.7, slice: tail=long_tail}
  rr: {min: 0.95}
