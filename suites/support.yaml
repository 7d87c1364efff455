description: Sort answers by whether the reference supports them.
task: classify
classes: [supported, contradicted, unrelated]

datasets:
  road_qa:
    path: ../fixtures/road_qa/items.jsonl
    columns: {gold: made_as}
    gold_values: {right: supported, reworded: supported, partial: supported, wrong: contradicted, invented: unrelated}
    cluster: clip
    slices: [behaviour]
    must_pass: critical
    labelled_by: synthetic

judges:
  # The same model and prompts as in answers.yaml, so its label probabilities come from the store.
  nli:
    kind: transformers
    model: facebook/bart-large-mnli
    prompt: "{{ reference }}"
    text_pair: "{{ candidate }}"
    labels: {entailment: supported, contradiction: contradicted, neutral: unrelated}
    # It finds contradictions, but calls most invented answers contradicted and many partial ones unrelated.
    xfail: [kappa, macro_f1, recall.unrelated]

# The judge finds too few unrelated answers for losing them all to be significant, so that has a hard limit.
regression: {alpha: 0.05, max_drop: {recall: 0.05}}

thresholds:
  kappa: {min: 0.6}
  macro_f1: {min: 0.6}
  recall:
    - {min: 0.9, class: contradicted}
    - {min: 0.5, class: unrelated}
