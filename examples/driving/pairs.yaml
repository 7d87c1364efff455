description: The five trajectory scorers choosing between two plans. The README beside this makes the data and trains two of them.
task: pairwise

datasets:
  road_plans:
    path: work/test/pairs.jsonl
    images: [a_bev, b_bev]
    cluster: log
    slices: [tail, case, kind]
    notes: [notes]
    labelled_by: synthetic

judges:
  rules: {kind: epdms}
  naive:
    kind: naive_vlm
    <<: &backbone {model: HuggingFaceTB/SmolVLM-256M-Instruct, tiling: false, tile_size: 256}
  gated: {kind: gated_rules, <<: *backbone}
  head: {kind: residual_head, head: work/head, <<: *backbone}
  tuned: {kind: tuned_text, adapter: ./work/tuned_pairs, <<: *backbone}

thresholds:
  accuracy: {min: 0.75}
  rr: {min: 0.8}
