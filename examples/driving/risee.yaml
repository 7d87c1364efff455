description: Two rule scores of the risk in 179 real driving scenarios, against people's mean rating of it.
task: score
scale: {min: 0, max: 5}

datasets:
  risee:
    # The RISEE dataset, by Xinzheng Wu et al. (arXiv 2507.19490), under CC BY 4.0: IVtest-Lab/RISEE_dataset at 82f4993.
    path: ${JUDGETESTS_DATA}/as_published/risee_risk.xlsx
    columns: {id: scenario, gold: SUB_avg}
    labelled_by: RISEE's participants, at least 20 a scenario (Wu et al., arXiv 2507.19490)

judges:
  dnda: {kind: replay, path: "${JUDGETESTS_DATA}/as_published/risee_risk.xlsx", columns: {verdict: DNDA}, range: any}
  inverse_ttc: {kind: python, function: "risee.py:inverse_ttc", args: [ttc], range: any}

# The time to collision misses this.
thresholds:
  spearman: {min: 0.6}
