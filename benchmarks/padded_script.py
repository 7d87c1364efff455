"""The short script that a user might write in place of judgetests: transformers alone, on length-sorted padded batches.

    python padded_script.py JOB.json BATCH_SIZE

It prints each prompt's text, or its labels' probabilities.
"""

import json
import sys
from pathlib import Path
from typing import Any

import torch
import transformers


@torch.inference_mode()
def main(job: dict[str, Any], batch_size: int) -> list[Any]:
    family, prompts, new_tokens = job["family"], job["prompts"], job["new_tokens"]
    writes_on = family in ("causal", "vision")
    tokenizer = transformers.AutoTokenizer.from_pretrained(job["model"], padding_side="left" if writes_on else "right")
    loader = getattr(transformers, job["class"])
    model = loader.from_pretrained(
        job["model"], dtype=getattr(torch, job["dtype"]), device_map=job["device"], use_kernels=False
    )
    encoded = [tokenizer.encode(*texts, add_special_tokens=not job["chat"]) for texts in prompts]
    order, results = sorted(range(len(prompts)), key=lambda index: len(encoded[index])), dict[int, Any]()
    for start in range(0, len(order), batch_size):
        batch = order[start : start + batch_size]
        inputs = tokenizer.pad({"input_ids": [encoded[index] for index in batch]}, return_tensors="pt").to(model.device)
        if new_tokens:
            written = model.generate(**inputs, max_new_tokens=new_tokens, do_sample=False)
            outputs = tokenizer.batch_decode(written[:, inputs.input_ids.shape[1] :], skip_special_tokens=True)
        elif family == "classifier":
            outputs = model(**inputs).logits.float().softmax(-1).tolist()
        else:
            first = torch.zeros(len(batch), 1, dtype=torch.long, device=model.device)
            more = {"logits_to_keep": 1} if writes_on else {"decoder_input_ids": first}
            chances = model(**inputs, use_cache=False, **more).logits[:, -1].float().softmax(-1)
            outputs = torch.stack([chances[:, tokens].sum(-1) for tokens in job["label_tokens"]], -1).tolist()
        results.update(zip(batch, outputs, strict=True))
    return [results[index] for index in range(len(prompts))]


if __name__ == "__main__":
    print(json.dumps(main(json.loads(Path(sys.argv[1]).read_bytes()), int(sys.argv[2]))))
