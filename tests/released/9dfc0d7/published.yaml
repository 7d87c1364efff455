task: score
datasets:
  d: {path: items.jsonl, labelled_by: synthetic}
judges:
  noisy: {kind: python, function: "released_judge:noisy", revision: "1"}
perturbations: [temperature]
calibration: {method: published, alpha: 0.1}
regression: {alpha: 0.05}
thresholds:
  coverage: {min: 0.9, significance: 0.05}
  kappa: {min: 0.6}
