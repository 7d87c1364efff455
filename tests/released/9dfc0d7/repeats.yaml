task: score
datasets:
  d: {path: items.jsonl, slices: [kind], labelled_by: synthetic}
judges:
  noisy: {kind: python, function: "released_judge:noisy", revision: "1"}
  served: {kind: endpoint, base_url: "http://127.0.0.1:47613/v1", model: m, revision: "1", prompt: "{{ id }} {{ guess }}", prices: {input: 1, output: 10}}
regression: {alpha: 0.05, repeats: 3}
thresholds:
  kappa: {min: 0.7}
