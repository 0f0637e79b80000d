"""A JAX program for scripts/hardware.sh: descend.py [FOLDER], where JAX's own profiler writes."""

import contextlib
import json
import os
import sys
import time

# Autotuning would launch other kernels in each run, and JAX would take most of the GPU's memory.
os.environ["XLA_FLAGS"] = "--xla_gpu_autotune_level=0"
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import jax
import numpy as np


@jax.jit
def step(weights: jax.Array, batch: jax.Array) -> jax.Array:
    return weights - 0.01 * jax.grad(lambda w: (jax.numpy.tanh(batch @ w) ** 2).mean())(weights)


weights = batch = jax.device_put(np.full((2048, 2048), 0.001, np.float32))
with jax.profiler.trace(sys.argv[1]) if sys.argv[1:] else contextlib.nullcontext():
    start = time.perf_counter()
    for _ in range(12):
        weights = step(weights, batch)
    weights.block_until_ready()
    print(json.dumps({"seconds": time.perf_counter() - start}))
