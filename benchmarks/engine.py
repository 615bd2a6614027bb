"""Times the embedded engine beside one hand-batched `generate` of the same prompts, with the same settings.

python benchmarks/engine.py [--model NAME] [--prompts 32] [--max-tokens 128] [--temperature 0.5] [--float32]
"""

import argparse
import asyncio
import re
import time
from dataclasses import replace

import torch
from problems import INSTRUCTION, problems
from transformers import AutoModelForCausalLM, AutoTokenizer

from debategraph.models.backend import Request
from debategraph.models.local import DEFAULT_MODEL, LocalBackend, engine


def clocks():
    return time.perf_counter(), time.process_time()


def since(start):
    return [now - then for now, then in zip(clocks(), start, strict=True)]


async def by_engine(args, chats):
    backend = LocalBackend(args.model)
    await backend.complete(Request([{"role": "user", "content": "Hi"}], max_tokens=2))
    requests = [
        Request(chat, temperature=args.temperature, max_tokens=args.max_tokens, seed=seed, logprobs=True)
        for seed, chat in enumerate(chats)
    ]
    start = clocks()
    replies = await asyncio.gather(*map(backend.complete, requests))
    spent = since(start)
    await backend.aclose()
    return [reply.text for reply in replies], sum(reply.output_tokens for reply in replies), *spent


def by_generate(args, chats):
    hardware = engine.detect()
    tokenizer = AutoTokenizer.from_pretrained(args.model, padding_side="left")
    model = AutoModelForCausalLM.from_pretrained(args.model, dtype=hardware.dtype).to(hardware.device)
    model.generate(**tokenizer("Hi", return_tensors="pt").to(hardware.device), max_new_tokens=2)
    sampling = {"temperature": args.temperature, "top_k": 0, "top_p": 1.0} if args.temperature else {}
    torch.manual_seed(0)
    start = clocks()
    inputs = tokenizer.apply_chat_template(chats, add_generation_prompt=True, padding=True, return_tensors="pt")
    output = model.generate(
        **inputs.to(hardware.device), max_new_tokens=args.max_tokens, do_sample=bool(sampling), **sampling
    )
    rows = output[:, inputs["input_ids"].shape[1] :].tolist()
    texts = tokenizer.batch_decode(rows, skip_special_tokens=True)
    end = tokenizer.eos_token_id
    return texts, sum(row.index(end) + 1 if end in row else len(row) for row in rows), *since(start)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--prompts", type=int, default=32)
    parser.add_argument("--max-tokens", type=int, default=128)
    parser.add_argument("--temperature", type=float, default=0.5)
    parser.add_argument("--float32", action="store_true", help="instead of the type that suits the processor")
    parser.add_argument("--engine-only", action="store_true")
    args = parser.parse_args()
    if args.float32:
        hardware = replace(engine.detect(), dtype=torch.float32)
        engine.detect = lambda: hardware
    items = problems(args.prompts)
    chats = [[{"role": "user", "content": f"{item['question']}\n\n{INSTRUCTION}"}] for item in items]

    results = {"engine": asyncio.run(by_engine(args, chats))}
    if not args.engine_only:
        results["generate"] = by_generate(args, chats)
    print(f"{args.model}, {engine.detect().device}, {engine.detect().dtype}, {torch.get_num_threads()} threads")
    print(f"{'':10}{'tokens':>8}{'wall s':>8}{'CPU s':>8}{'tokens/s':>10}  last number is right")
    for name, (texts, tokens, wall, cpu) in results.items():
        right = sum(
            re.findall(r"-?\d+", text)[-1:] == [item["answer"]] for text, item in zip(texts, items, strict=True)
        )
        print(f"{name:10}{tokens:8}{wall:8.1f}{cpu:8.1f}{tokens / wall:10.1f}  {right} of {len(items)}")
    if not args.engine_only:
        (_, ours, our_wall, our_cpu), (_, theirs, wall, cpu) = results.values()
        print(
            f"engine ÷ generate, for each token: wall {our_wall / wall * theirs / ours:.2f}, "
            f"CPU {our_cpu / cpu * theirs / ours:.2f} (the target is at most 1.20)"
        )


if __name__ == "__main__":
    main()
