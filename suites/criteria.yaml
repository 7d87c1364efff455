description: One call gives three verdicts on an answer.
task: score

criteria:
  grade:
    description: How well the answer agrees with the reference.
    gold: gold
    range: [0, 1]
    thresholds:
      spearman: {min: 0.4}
  complete:
    description: Whether the answer takes up both parts of the question.
    gold: made_as
    gold_values: {partial: "no", right: "yes", reworded: "yes", wrong: "yes", invented: "yes"}
    scale: ["no", "yes"]
    thresholds:
      fail_f1: {min: 0.8}
  topic:
    description: Whether the answer is about this scene.
    task: classify
    classes: [this scene, another scene]
    gold: made_as
    gold_values: {invented: another scene, right: this scene, reworded: this scene, partial: this scene, wrong: this scene}
    thresholds:
      kappa: {min: 0.6}

datasets:
  road_qa:
    path: ../fixtures/road_qa/items.jsonl
    cluster: clip
    slices: [behaviour]
    labelled_by: synthetic

judges:
  words:
    kind: python
    function: word_judge.py:judge
    # Shared words say nothing of the grade, since wrong answers borrow the reference's.
    xfail: [grade.spearman]

regression: {alpha: 0.05}
