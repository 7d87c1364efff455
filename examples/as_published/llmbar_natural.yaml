description: GPT-4 on LLMBar's 100 natural pairs, as its authors saved them, in both orders.
task: pairwise

datasets:
  natural:
    path: ${JUDGETESTS_DATA}/as_published/llmbar_natural_gpt4.json
    columns: {question: input, a: output_1, b: output_2, gold: label}
    gold_values: {1: A, 2: B}
    labelled_by: the authors of LLMBar

judges:
  gpt4:
    kind: replay
    path: ${JUDGETESTS_DATA}/as_published/llmbar_natural_gpt4.json
    columns: {verdict: results.0.swap = False.winner, position_flip: results.0.swap = True.winner}
    labels: {1: A, 2: B}
    swapped_back: true  # Its authors call the same output 1 in either order.

thresholds:
  accuracy: {min: 0.9}
  rr: {min: 0.9}
