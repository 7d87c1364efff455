description: UniEval on Topical-Chat, as its authors saved it. The 18 correlations are those of their table.
task: score

datasets:
  topical_chat:
    path: ${JUDGETESTS_DATA}/as_published/topical_chat_result.json
    columns: {question: source, candidate: system_output}
    cluster: source
    system: system_id
    labelled_by: the raters of Mehri and Eskenazi's USR
criteria:
  naturalness: {gold: scores.naturalness, scale: [1, 2, 3]}
  coherence: {gold: scores.coherence, scale: [1, 2, 3]}
  engagingness: {gold: scores.engagingness, scale: [1, 2, 3]}
  groundedness: {gold: scores.groundedness, scale: {min: 0, max: 1}}
  understandability: {gold: scores.understandability, scale: {min: 0, max: 1}}
  overall: {gold: scores.overall}
judges:
  unieval:
    kind: replay
    path: ${JUDGETESTS_DATA}/as_published/topical_chat_result.json
    columns: {verdict: predict_scores}
    range: any
thresholds:
  spearman: {min: 0.4}
