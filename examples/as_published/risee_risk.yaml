description: A rule's score of the risk in 179 driving scenarios, against people's mean rating.
task: score
scale: {min: 0, max: 5}

datasets:
  risee:
    path: ${JUDGETESTS_DATA}/as_published/risee_risk.xlsx
    columns: {id: scenario, gold: SUB_avg}
    labelled_by: the participants of RISEE (Wu et al., arXiv 2507.19490)

judges:
  dnda:
    kind: replay
    path: ${JUDGETESTS_DATA}/as_published/risee_risk.xlsx
    columns: {verdict: DNDA}
    range: any

thresholds:
  spearman: {min: 0.6}
  pearson: {min: 0.6}
