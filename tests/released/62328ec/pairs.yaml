task: pairwise
datasets:
  d: {path: pairs.jsonl, images: [frame], labelled_by: synthetic}
judges:
  function: {kind: python, function: "released_judge:pick", revision: "1"}
  served: {kind: endpoint, base_url: "http://127.0.0.1:47613/v1", model: m, revision: "1", prompt: "{{ a }} or {{ b }}"}
  local: {kind: transformers, model: ./model, device: cpu, prompt: "{{ a }} or {{ b }}", labels: {A: A, B: B}, xfail: [accuracy, rr]}
regression: {alpha: 0.05}
thresholds:
  accuracy: {min: 0.9}
  rr: {min: 0.9}
