description: Check a claim against two camera frames. There is no reference, so a blind judge is at chance.
task: score
scale: [0, 1]

datasets:
  road_frames:
    path: ../fixtures/road_frames/items.jsonl
    images: [frames]
    cluster: clip
    slices: [topic]
    labelled_by: synthetic

judges:
  smolvlm:
    kind: transformers
    model: HuggingFaceTB/SmolVLM-256M-Instruct
    prompt: '{{ frames }}Do the images show this: "{{ candidate }}" Answer yes or no.'
    labels: {"No": 0, "Yes": 1}
    tiling: false

regression: {alpha: 0.05}

thresholds:
  accuracy: {min: 0.8}
  fail_f1: {min: 0.8}
  image_gain: {min: 0.2}  # With another clip's frames it must do clearly worse, or it is not looking.
