"""A published model through torch.compile, against eager torch in the same process. It needs transformers.

The first call starts from a build cache that holds the emulator but none of the model's kernels.
"""

import os
import resource
import sys
import tempfile
import time

MODEL, TOKENS, ROUNDS = "sentence-transformers/all-MiniLM-L6-v2", 19, 15


def seconds(function, inputs, clock=time.perf_counter):
    start = clock()
    function(**inputs)
    return clock() - start


def least_seconds(functions, inputs, clock):
    rounds = [[seconds(function, inputs, clock) for function in functions] for _ in range(ROUNDS)]
    return map(min, zip(*rounds, strict=True))


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10


def measure(name):
    import torch
    import transformers

    import ptogen

    torch.set_grad_enabled(False)
    torch.compile(lambda x: (x @ x).exp(), backend="ptogen")(torch.ones(32, 32))  # builds the emulator
    model = transformers.AutoModel.from_pretrained(name, dtype=torch.float32).eval()
    if model.main_input_name == "pixel_values":
        inputs = {"pixel_values": torch.randn(1, 3, 224, 224)}
    else:
        inputs = {"input_ids": torch.randint(1000, 2000, (1, TOKENS))}
        inputs |= {"decoder_input_ids": inputs["input_ids"]} if model.config.is_encoder_decoder else {}
    want, before = model(**inputs).last_hidden_state, peak_megabytes()
    compiled = torch.compile(model, backend="ptogen", fullgraph=True)
    first = seconds(compiled, inputs)
    eager, later = least_seconds([model, compiled], inputs, time.perf_counter)
    with ptogen.record() as reports:
        error = (compiled(**inputs).last_hidden_state - want).abs().max() / want.abs().max()
    print(f"{name}, with {torch.get_num_threads()} torch threads: off by {error:.1e} of its largest value")
    print(f"first call: {first:.1f} s")
    print(f"later call: {later:.3f} s, {later / eager:.1f} times eager torch (the least of {ROUNDS} each)")
    print(f"peak memory: {peak_megabytes() - before} MB beyond eager torch's")
    torch.set_num_threads(1)  # its idle threads spin, which would count
    eager, later = least_seconds([model, compiled], inputs, time.process_time)
    print(f"its CPU time: {later:.3f} s, {later / eager:.1f} times that of eager torch on one thread")
    print(str(ptogen.summarize(reports)).splitlines()[0])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["PTOGEN_CACHE"]:
        measure(sys.argv[1] if len(sys.argv) > 1 else MODEL)
