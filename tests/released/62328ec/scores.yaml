task: score
datasets:
  d: {path: items.jsonl, slices: [kind], labelled_by: synthetic}
judges:
  function: {kind: python, function: "released_judge:score", revision: "1"}
calibration: {alpha: 0.1}
regression: {alpha: 0.05}
thresholds:
  kappa: {min: 0.6}
  coverage: {min: 0.9, significance: 0.05}
