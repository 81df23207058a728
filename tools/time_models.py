#!/usr/bin/env python3
"""Times layers of real models with random weights, on mmagen's modules and on PyTorch's own.

    python tools/time_models.py [llama:int4_weights qwen:bf16 ...]
    python tools/time_models.py host

Each variant is a process, and all compile side by side. They are then timed one at a time, in turn
for several rounds. `host` times only the host, for a call of one linear layer. It needs a GPU, and
the packages mmagen and transformers.
"""

import functools
import math
import multiprocessing
import statistics
import sys
import time

import torch
import transformers

import mmagen

CONFIGS = {
    "llama": {
        "model_type": "llama",
        "num_hidden_layers": 8,
        "hidden_size": 4096,
        "intermediate_size": 14336,
        "num_key_value_heads": 8,
    },
    "qwen": {
        "model_type": "qwen3_moe",
        "num_hidden_layers": 2,
        "hidden_size": 2048,
        "moe_intermediate_size": 768,
        "num_experts": 128,
        "num_experts_per_tok": 8,
        "num_key_value_heads": 4,
    },
}
USUAL = (
    "llama:stock llama:bf16 llama:fp8_channel llama:fp8_channel:fast_accumulate "
    "llama:int4_weights qwen:stock qwen:bf16 qwen:fp8_blocks qwen:int4_weights"
)
# Sequences, and tokens in each.
SHAPES = (1, 1), (32, 1), (1, 2048)
ROUNDS = 4
HOST_FORMATS = "stock", "bf16", "int4_weights", "fp8_channel"
HOST_LAYERS = 16
HOST_ROUNDS = 300


def model_for(variant):
    name, format, *options = variant.split(":")
    shared = {"num_attention_heads": 32, "head_dim": 128, "vocab_size": 128}
    config = transformers.AutoConfig.for_model(**CONFIGS[name], **shared)
    torch.manual_seed(1)
    with torch.device("cuda"):
        model = transformers.AutoModel.from_config(config, dtype=torch.bfloat16).eval()
    return converted(model, format, **dict.fromkeys(options, True))


def converted(model, format, **options):
    if format == "stock":
        return model
    return mmagen.convert(model, None if format == "bf16" else format, **options)


def through(layers, x, angles):
    for layer in layers:
        x = layer(x, position_embeddings=angles)
    return x


def captured(run):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        run()
    return graph.replay


def runs_for(variant):
    """By shape and mode. A layer is compiled once for each shape, and all the layers share that."""
    model, runs = model_for(variant), {}
    compiled = [torch.compile(layer, fullgraph=True, dynamic=False) for layer in model.layers]
    for shape in SHAPES:
        x = torch.randn(*shape, model.config.hidden_size, dtype=torch.bfloat16, device="cuda")
        angles = model.rotary_emb(x, torch.arange(shape[1], device="cuda")[None])
        for mode, layers in ("eager", model.layers), ("compiled", compiled):
            run = runs[shape, mode] = functools.partial(through, layers, x, angles)
            run()
            runs[shape, f"{mode}, in a graph"] = captured(run)
    return runs


def mean_seconds(run, calls):
    start = time.perf_counter()
    for _ in range(calls):
        run()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / calls


def microseconds(run, warming, timing):
    """Those two are in seconds."""
    calls_a_second = 1 / mean_seconds(run, 1)
    mean_seconds(run, math.ceil(warming * calls_a_second))
    return mean_seconds(run, math.ceil(timing * calls_a_second)) * 1e6


def seconds_for(shape):
    """Many tokens reach the power limit, and the clock takes a while to forget the run before."""
    return (0.1, 0.1) if math.prod(shape) > 1000 else (0.005, 0.02)


@torch.no_grad()
def serve(variant, connection):
    """Says when it is ready, and then times the run that each message names."""
    runs = runs_for(variant)
    connection.send([*runs])
    while key := connection.recv():
        connection.send(microseconds(runs[key], *seconds_for(key[0])))


def start(variants, serve=serve):
    context, connections = multiprocessing.get_context("spawn"), {}
    for variant in variants:
        connections[variant], theirs = context.Pipe()
        context.Process(target=serve, args=(variant, theirs)).start()
        theirs.close()
    return connections


def race(connections, keys):
    for key in keys:
        times = {variant: [] for variant in connections}
        for number in range(ROUNDS):
            for variant, connection in [*connections.items()][:: -1 if number % 2 else 1]:
                connection.send(key)
                times[variant].append(connection.recv())
        medians = (f"{name} {statistics.median(each):.0f}" for name, each in times.items())
        print(*key, "in microseconds:", *medians, flush=True)


def host_runs():
    """Each calls a chain of layers, so that a compiled function's own time is spread over them."""
    form = {"dtype": torch.bfloat16, "device": "cuda"}
    x, runs = torch.randn(1, 4096, **form), {}
    for format in HOST_FORMATS:
        layers = (torch.nn.Linear(4096, 4096, bias=False, **form) for _ in range(HOST_LAYERS))
        model = converted(torch.nn.Sequential(*layers), format)
        if format == "stock":
            chain = torch.nn.functional.linear, [layer.weight for layer in model], x
            runs["F.linear"] = functools.partial(functools.reduce, *chain)
        runs[f"eager {format}"] = functools.partial(model, x)
        runs[f"compiled {format}"] = functools.partial(torch.compile(model, fullgraph=True), x)
    return runs


def race_on_host(runs):
    """A turn is too short to fill the GPU's queue, so the host never waits."""
    times = {name: [] for name in runs}
    for _ in range(HOST_ROUNDS):
        for name, run in runs.items():
            run()
            start = time.perf_counter()
            run()
            times[name].append((time.perf_counter() - start) / HOST_LAYERS * 1e6)
            torch.cuda.synchronize()
    for name, each in times.items():
        print(f"{name}: {statistics.median(each):.1f} microseconds for a call", flush=True)


@torch.no_grad()
def main(arguments):
    if arguments == ["host"]:
        race_on_host(host_runs())
        return
    ready = start(arguments or USUAL.split())
    keys, *_ = [each.recv() for each in ready.values()]
    race(ready, keys)
    for each in ready.values():
        each.send(None)


if __name__ == "__main__":
    main(sys.argv[1:])
