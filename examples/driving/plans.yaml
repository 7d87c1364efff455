description: The five trajectory scorers against the ideal score. The README beside this makes the data and trains two of them.
task: score
scale: {min: 0, max: 1}

datasets:
  road_plans:
    path: work/test/plans.jsonl
    images: [candidate_bev]
    cluster: log
    slices: [tail, case]
    notes: [notes]
    labelled_by: synthetic

judges:
  rules: {kind: epdms}
  naive:
    kind: naive_vlm
    <<: &backbone {model: HuggingFaceTB/SmolVLM-256M-Instruct, tiling: false, tile_size: 256}
  gated: {kind: gated_rules, <<: *backbone}
  head: {kind: residual_head, head: work/head, <<: *backbone}
  tuned: {kind: tuned_text, adapter: ./work/tuned_scores, <<: *backbone}

thresholds:
  mae: {max: 0.1, slice: tail=long_tail}
