"""A PyTorch program for scripts/hardware.sh: train.py eager|graph."""

import json
import sys
import time

import torch

device = "cuda" if torch.cuda.is_available() else "cpu"
width = 2048 if device == "cuda" else 16
torch.manual_seed(0)
model = torch.nn.Sequential(
    torch.nn.Linear(width, width), torch.nn.GELU(), torch.nn.Linear(width, width)
).to(device)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
batch = torch.randn(width, width).to(device)


def train() -> None:
    optimizer.zero_grad()
    model(batch).square().mean().backward()
    optimizer.step()


def capture() -> torch.cuda.CUDAGraph:
    graph = torch.cuda.CUDAGraph()
    with torch.no_grad():
        model(batch)  # libraries cannot start inside a capture
        with torch.cuda.graph(graph):
            model(batch)
    return graph


step = capture().replay if sys.argv[1] == "graph" else train
start = time.perf_counter()
for _ in range(12):
    step()
if device == "cuda":
    torch.cuda.synchronize()
print(json.dumps({"seconds": time.perf_counter() - start}))
