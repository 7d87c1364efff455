task: score
criteria:
  grade: {gold: gold, thresholds: {kappa: {min: 0.6}}}
  safe: {gold: safe, scale: [fail, pass], thresholds: {fail_f1: {min: 0.6}}}
datasets:
  d: {path: items.jsonl, labelled_by: synthetic}
judges:
  function: {kind: python, function: "released_judge:two_criteria", revision: "1"}
regression: {alpha: 0.05}
