"""Result lines in M3MAD's shapes."""

import json

STATS = {"served": {"num_llm_calls": 7, "prompt_tokens": 1001, "completion_tokens": 503}}


def line(query="What is 2+2?", gt="4", response="The answer is 4.", **more):
    fields = {"query": query, "gt": gt, "tag": ["math", None], "source": "GSM-Hard", "response": response}
    return {**fields, "token_stats": STATS, "inference_time": 2.5, "cpu_time": 0.1, **more}


def failed(**more):
    fields = line(error="Inference Error: Traceback\n  File x\nTimeoutError: slow\n", **more)
    del fields["response"]
    return fields


def talk(*replies):
    pairs = ([{"role": "user", "content": "Go on."}, {"role": "assistant", "content": reply}] for reply in replies)
    return [{"role": "system", "content": "Debate."}, *(message for pair in pairs for message in pair)]


def write(root, lines, method="cot", dataset="GSM-Hard", model="small"):
    path = root / "results" / dataset / model / f"{method}_infer.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(each) + "\n" for each in lines))
    return path
